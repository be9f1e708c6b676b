// The processes of Pi's tools get what the core `bash` gets: no secret variables, and Pier's private paths covered.

import * as childProcess from "node:child_process";
import { currentThread } from "pier:linker";
import { getShellEnv as fullEnvironment } from "@earendil-works/pi-coding-agent/dist/utils/shell.js";

interface ToolRules {
  secretVariables: string[];
  /** Runs the command that follows it under the covering mounts. It is empty where there are none. */
  shellPrefix: string[];
}

const rules = () => currentThread().ask<ToolRules>("toolRules");

export function getShellEnv(): NodeJS.ProcessEnv {
  const env = fullEnvironment();
  for (const name of rules().secretVariables) delete env[name];
  return env;
}

/** A given environment is kept as it is: it comes from `getShellEnv`, with what a `spawnHook` chose to add. */
export function spawn(program: string, args: string[], options: childProcess.SpawnOptions): childProcess.ChildProcess {
  const [first = program, ...rest] = [...rules().shellPrefix, program, ...args];
  return childProcess.spawn(first, rest, { ...options, env: options.env ?? getShellEnv() });
}
