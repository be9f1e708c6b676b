// What goes into a cell and what comes out. A cell runs one scenario in one host, cut off from the machine.

export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json | undefined };

export type Host = "pi" | "pier";

export interface Call {
  name: string;
  arguments: Json;
}

export interface Scenario {
  name: string;
  /** Each list of prompts gets a process of its own. They all continue one session. */
  launches: string[][];
  flags?: string[];
  /** The model makes these calls, one a reply, once it has been sent the `cue`. */
  calls?: Call[];
  /** Instead of `WORK_PROMPT`. */
  cue?: string;
  /** What the model says the first times that it has no call to make. */
  answers?: string[];
  /** How long the model takes over a reply. */
  pauseMs?: number;
  /** The same for the scenario's own conversation alone, so that a subagent's ends first. */
  ownPauseMs?: number;
  /** Instead of `scripted/main`. */
  model?: string;
  /** Joins `models.json`. */
  providers?: JsonObject;
  env?: Record<string, string>;
  /** By path from the project. A file that starts with `#!` is executable, and `../bin` is on the `PATH`. */
  files?: Record<string, string>;
  /** A shell script that runs in the project first. */
  prepare?: string;
}

export interface Job {
  host: Host;
  extensions: string[];
  /** Without a scenario the host only describes the extensions: Pi's `--help`, or `pier plugins check`. */
  scenario?: Scenario;
}

export interface Launch {
  /** The exit code, or a signal's name. A process that was killed was `endless`, or `lingers` after its session. */
  status: number | string;
  stdout: string;
  stderr: string;
}

export interface Recording {
  launches: Launch[];
  requests: JsonObject[];
  /** The content of each file that changed under the home folder, or null if it is gone. */
  files: Record<string, string | null>;
  git: string;
}

export const WORK_PROMPT = "Use your tools on this project.";
export const MODEL_URL = "http://127.0.0.1:18080";
/** Starts each line that the spy writes to standard error. */
export const SPY_MARK = "@spy ";

export const INSIDE = {
  home: "/home/user",
  project: "/home/user/project",
  /** The repository's `node_modules`, with Pi and its Node. */
  reference: "/opt/reference/node_modules",
  pier: "/opt/pier/pier",
  cell: "/opt/cell",
  /** Compiled code, kept from one cell to the next. */
  scratch: "/var/scratch",
};
