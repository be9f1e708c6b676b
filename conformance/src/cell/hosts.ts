// The two command lines.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, openSync, readFileSync } from "node:fs";
import { INSIDE, type Job, type Launch } from "./protocol.ts";
import { environment } from "./workspace.ts";

const THREAD = "01900000-0000-7000-8000-000000000000";
const DEADLINE_MS = 60_000;
/** How long a process may live on after its session has ended. */
const GRACE_MS = 2000;
const SHUTDOWN = '{"type":"session_shutdown","reason":"quit"';
/** Pier discovers nothing, so neither may Pi. This also leaves out Pi's built-in extensions. */
const PI = [`${INSIDE.reference}/.bin/pi`, "--no-extensions", "--no-skills", "--no-prompt-templates"];

const loading = (paths: string[]) => paths.flatMap((path) => ["-e", path]);

export function launch(job: Job, prompts: string[], stop: AbortSignal): Promise<Launch> {
  const { model = "scripted/main", flags = [], launches = [] } = job.scenario ?? {};
  const isKept = launches.length > 1;
  const [session, thread] = isKept ? ["--continue", ["--thread", THREAD]] : ["--no-session", []];
  const extensions = loading([`${INSIDE.cell}/spy/ui.ts`, ...job.extensions, `${INSIDE.cell}/spy/session.ts`]);
  const options = [...flags, "--mode", "json", "--model", model, ...extensions];
  const command = {
    pi: [...PI, "-p", "--approve", session, ...options, "--", ...prompts],
    pier: [INSIDE.pier, "run", ...thread, ...options, ...prompts.flatMap((text) => ["--then", text]).slice(1)],
  };
  return run(job, command[job.host], stop);
}

export function describe(job: Job): Promise<Launch> {
  const command = {
    pi: [...PI, ...loading(job.extensions), "--help"],
    pier: [INSIDE.pier, "plugins", "check", "--json", ...job.extensions],
  };
  return run(job, command[job.host]);
}

/** Output goes to files, since a process that an extension leaves behind would hold a pipe open. */
async function run(job: Job, [program = "", ...args]: string[], stop?: AbortSignal): Promise<Launch> {
  const folder = mkdtempSync("/run/output-");
  const child = spawn(program, args, {
    cwd: INSIDE.project,
    env: { ...environment, ...job.scenario?.env },
    stdio: ["ignore", openSync(`${folder}/stdout`, "a"), openSync(`${folder}/stderr`, "a")],
    timeout: DEADLINE_MS,
    killSignal: "SIGKILL",
  });
  stop?.addEventListener("abort", () => child.kill("SIGKILL"));
  let isLingering = false;
  const watch = setInterval(() => {
    if (!readFileSync(`${folder}/stderr`, "utf8").includes(SHUTDOWN)) return;
    clearInterval(watch);
    setTimeout(() => {
      isLingering = child.kill("SIGKILL");
    }, GRACE_MS);
  }, 500);
  const [code, signal] = await once(child, "exit");
  clearInterval(watch);
  return {
    status: isLingering ? "lingers" : child.killed ? "endless" : (code ?? signal),
    stdout: readFileSync(`${folder}/stdout`, "utf8"),
    stderr: readFileSync(`${folder}/stderr`, "utf8"),
  };
}
