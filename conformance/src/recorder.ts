// Runs jobs in cells, and remembers what Pi did.

import { spawn } from "node:child_process";
import { hash, randomUUID } from "node:crypto";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { zstdCompressSync, zstdDecompressSync } from "node:zlib";
import { type Host, INSIDE, type Job, type Recording, type Scenario } from "./cell/protocol.ts";
import { CACHE, CELL, PIER, REFERENCE, REPOSITORY } from "./paths.ts";
import { digestOf, filesAt, type Subject } from "./subjects.ts";
import { hasDied, surviving } from "./survival.ts";

const NOBODY = 65534;
const isRoot = process.getuid?.() === 0;
const HARNESS = digestOf([...filesAt(CELL), join(REPOSITORY, "package-lock.json")]);

/** Runs one cell at a time. Its cells share compiled code, which halves the time that Pi takes to start. */
export class Recorder implements Disposable {
  readonly #scratch = fs.mkdtempSync(join(tmpdir(), "pier-conformance-"));

  constructor() {
    if (isRoot) fs.chownSync(this.#scratch, NOBODY, NOBODY);
  }

  [Symbol.dispose](): void {
    fs.rmSync(this.#scratch, { recursive: true, force: true });
  }

  /** Each `take` of a scenario is a separate run of Pi. */
  async pi(subject?: Subject, scenario?: Scenario, take = 1): Promise<Recording> {
    const recording = await this.#cached(subject, scenario, take);
    return scenario && hasDied(recording) ? this.#cached(subject, surviving(scenario), take) : recording;
  }

  async #cached(subject: Subject | undefined, scenario: Scenario | undefined, take: number): Promise<Recording> {
    const file = join(CACHE, hash("sha256", JSON.stringify([HARNESS, subject?.path, subject?.digest, scenario, take])));
    if (fs.existsSync(file)) return JSON.parse(zstdDecompressSync(fs.readFileSync(file)).toString());
    const recording = await this.#record("pi", subject, scenario);
    const draft = `${file}.${randomUUID()}`;
    fs.mkdirSync(CACHE, { recursive: true });
    fs.writeFileSync(draft, zstdCompressSync(JSON.stringify(recording)));
    fs.renameSync(draft, file);
    return recording;
  }

  pier(subject?: Subject, scenario?: Scenario): Promise<Recording> {
    return this.#record("pier", subject, scenario);
  }

  async #record(host: Host, subject?: Subject, scenario?: Scenario): Promise<Recording> {
    const job: Job = { host, extensions: subject ? [subject.path] : [], scenario };
    const mounts = [...(subject?.mounts ?? []), ...(host === "pier" ? [[PIER, INSIDE.pier]] : [])];
    const cell = spawn("bwrap", cellArguments(mounts, this.#scratch));
    cell.stdin.end(JSON.stringify(job));
    const [output, errors, [status]] = await Promise.all([text(cell.stdout), text(cell.stderr), once(cell, "close")]);
    if (status !== 0) throw new Error(`the cell for ${host} failed: ${errors}`);
    return JSON.parse(output);
  }
}

/**
 * A cell has its own processes and a network with nothing but loopback. It sees the system's programs and `mounts`,
 * all read-only, at the same paths on every machine. Root gives up its rights inside.
 */
function cellArguments(mounts: string[][], scratch: string): string[] {
  const system = ["/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64"];
  const visible = [...mounts, [REFERENCE, INSIDE.reference], [CELL, INSIDE.cell]];
  const unprivileged = ["setpriv", `--reuid=${NOBODY}`, `--regid=${NOBODY}`, "--clear-groups", "--inh-caps=-all"];
  const parentsOf = (path = "") => [...path.matchAll(/(?<=.)\//g)].map(({ index }) => path.slice(0, index));
  const parents = [...visible.map(([, inside]) => inside), INSIDE.home, INSIDE.scratch].flatMap(parentsOf);
  return [
    ["--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--hostname", "localhost"],
    ["--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev", "--chdir", "/"],
    system.flatMap((path) => ["--ro-bind-try", path, path]),
    [...new Set(parents)].flatMap((path) => ["--dir", path]),
    ["/tmp", "/run", INSIDE.home].flatMap((path) => ["--perms", "0777", "--tmpfs", path]),
    visible.flatMap((mount) => ["--ro-bind", ...mount]),
    ["--bind", scratch, INSIDE.scratch],
    ["--clearenv", "--setenv", "PATH", "/usr/bin:/bin", "--setenv", "NODE_COMPILE_CACHE", `${INSIDE.scratch}/node`],
    isRoot ? ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", ...unprivileged] : [],
    [`${INSIDE.reference}/.bin/node`, `${INSIDE.cell}/main.ts`],
  ].flat();
}
