// The extensions under test.

import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { REFERENCE, SUITE } from "./paths.ts";

export interface Subject {
  name: string;
  kind: "example" | "package" | "path";
  /** Inside the cell. */
  path: string;
  /** Pairs of a path on this machine and its place in the cell. */
  mounts: [string, string][];
  /** The extension's own code, without its dependencies. */
  source: string;
  /** Changes when that code or the installed dependencies do. */
  digest: string;
}

const EXAMPLES = join(REFERENCE, "@earendil-works/pi-coding-agent/examples/extensions");
const PACKAGES = join(SUITE, "node_modules");
const MOUNT = "/opt/extensions";
/** It runs its tools in a virtual machine whose image it downloads. */
const LEFT_OUT = ["gondolin", "README.md"];

/** Pi's examples and the pinned packages, by name. Reading one is put off until it is wanted. */
export function knownSubjects(): Map<string, () => Subject> {
  const known = new Map<string, () => Subject>();
  // The packages take longest, so they go first.
  for (const name of Object.keys(JSON.parse(readFileSync(join(SUITE, "package.json"), "utf8")).dependencies)) {
    known.set(name, () => ({ ...subjectAt(join(PACKAGES, name)), kind: "package" }));
  }
  const packages: [string, string] = [PACKAGES, `${MOUNT}/node_modules`];
  for (const file of readdirSync(EXAMPLES).filter((file) => !LEFT_OUT.includes(file))) {
    // Given a folder that has `prompts` and no manifest, Pi would load those and no code.
    const entry = existsSync(join(EXAMPLES, file, "prompts")) ? `${file}/index.ts` : file;
    const [name, path] = [basename(file, ".ts"), `${MOUNT}/examples/${entry}`];
    const mounts: Subject["mounts"] = [packages, [EXAMPLES, `${MOUNT}/examples`]];
    known.set(name, () => ({ name, kind: "example", path, mounts, ...read(join(EXAMPLES, file), SUITE) }));
  }
  return known;
}

/** The cell sees an installed package with the `node_modules` that holds it, and a file with its folder. */
export function subjectAt(typed: string): Subject {
  const real = realpathSync(typed);
  const [project = "", name] = real.split(/\/node_modules\/(.*)/);
  const folder = statSync(real).isDirectory() ? real : dirname(real);
  const outside = name ? join(project, "node_modules") : folder;
  const inside = join(MOUNT, basename(outside));
  return {
    name: name ?? basename(real).replace(/\.[jt]s$/, ""),
    kind: "path",
    path: join(inside, relative(outside, real)),
    mounts: [[outside, inside]],
    ...read(real, name ? project : folder),
  };
}

function read(path: string, project: string): Pick<Subject, "source" | "digest"> {
  const files = filesAt(path);
  const lock = join(project, "package-lock.json");
  const code = files.filter((file) => /(?<!\.d|\.test)\.[cm]?[jt]s$/.test(file));
  return {
    source: code.map((file) => readFileSync(file, "utf8")).join("\n"),
    digest: digestOf(existsSync(lock) ? [...files, lock] : files),
  };
}

export function filesAt(path: string): string[] {
  if (!statSync(path).isDirectory()) return [path];
  const names = readdirSync(path).filter((name) => name !== "node_modules" && name !== ".git");
  return names.flatMap((name) => filesAt(join(path, name)));
}

export function digestOf(files: string[]): string {
  return files.reduce((hash, file) => hash.update(readFileSync(file)), createHash("sha256")).digest("hex");
}
