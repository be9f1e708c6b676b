// What the synchronous and asynchronous ways to start a process share.

import * as children from "pier:native/children";
import * as files from "pier:native/files";
import { unsupported } from "../../../../runtime/errors.ts";
import { invalidType, invalidValue, validateObject, validateString } from "../errors.ts";
import { pathOf } from "../fs/arguments.ts";
import { callError, isCode, type SystemError, signalName } from "../system-errors.ts";

/** What would go to the terminal goes to the log. */
export type Channel = "pipe" | "ignore" | "log" | number;

export interface Options {
  cwd?: string | URL;
  env?: Record<string, unknown>;
  argv0?: string;
  shell?: boolean | string;
  stdio?: unknown;
  detached?: boolean;
  timeout?: number;
  killSignal?: string | number;
  signal?: AbortSignal;
  maxBuffer?: number;
  encoding?: string | null;
  input?: unknown;
  uid?: number;
  gid?: number;
}

export interface Plan extends Omit<children.SpawnRequest, "stdio"> {
  channels: Channel[];
}

export const DEFAULT_MAX_BUFFER = 1024 * 1024;

const READ_SIZE = 64 * 1024;

/** Sorts out `(args?, options?)`. */
export function argumentsOf(rest: unknown[]): [args: unknown[], options: Options] {
  const [first, second] = rest;
  if (first !== undefined && typeof first !== "object") throw invalidType("args", "of type object", first);
  const [args, options = {}] = Array.isArray(first) || !first ? [first ?? [], second ?? undefined] : [[], first];
  validateObject(options, "options");
  return [args as unknown[], options];
}

function text(value: string, name: string): string {
  if (value.includes("\0")) throw invalidValue(name, value, "must be a string without null bytes");
  return value.toWellFormed();
}

export function plan(command: string, given: unknown[], options: Options): Plan {
  validateString(command, "file");
  if (!command) throw invalidValue("file", command, "cannot be empty");
  if (typeof (options.uid ?? options.gid) === "number")
    throw unsupported("a child's uid or gid on the embedded engine");
  const words = [text(command, "file"), ...given.map((arg, index) => text(String(arg), `args[${index}]`))];
  const shell = options.shell === true ? "/bin/sh" : options.shell;
  const [file = "", ...args] = shell ? [shell, "-c", words.join(" ")] : words;
  const variables = Object.entries(options.env ?? process.env).filter(([, value]) => value !== undefined);
  return {
    file,
    args,
    argv0: options.argv0 ?? file,
    cwd: options.cwd ? pathOf(options.cwd, "options.cwd") : undefined,
    env: variables.map(([name, value]) => [
      text(name, `options.env['${name}']`),
      text(`${value}`, `options.env['${name}']`),
    ]),
    detached: Boolean(options.detached),
    channels: channelsOf(options),
  };
}

function channelsOf({ stdio, detached }: Options): Channel[] {
  const given = Array.isArray(stdio) ? stdio : [stdio, stdio, stdio];
  if (given.includes("ipc") || given.slice(3).some((entry) => entry && entry !== "ignore")) {
    throw unsupported("more than a child's three standard streams on the embedded engine");
  }
  return [0, 1, 2].map((index) => {
    const entry = given[index] ?? "pipe";
    if (entry === "pipe" || entry === "overlapped") return "pipe";
    if (entry === "ignore") return entry;
    const fd = entry === "inherit" ? index : (entry.fd ?? entry);
    if (typeof fd !== "number") throw invalidValue("stdio", entry);
    // A detached child must not depend on a pipe that ends with the guest.
    return fd > 2 ? fd : index === 0 || detached ? "ignore" : "log";
  });
}

/** Throws an `errno`. */
export function start({ channels, ...request }: Plan) {
  const [pid, ended, pipes] = children.spawn({
    ...request,
    stdio: channels.map((channel) => (channel === "log" ? "pipe" : channel)),
  });
  return { pid, ended, pipes };
}

export function spawnError(thrown: unknown, syscall: string, { file, args }: Plan): SystemError {
  return Object.assign(callError(thrown, `${syscall} ${file}`), { path: file, spawnargs: args });
}

/** Call it once `ended` is readable. */
export function reap({ pid, ended }: { pid: number; ended: number }): [code: number | null, signal: string | null] {
  files.close(ended);
  const [code, signal] = children.reap(pid);
  return [code ?? null, signal === undefined ? null : signalName(signal)];
}

/** What a readable pipe holds. Empty at its end. */
export const readPipe = (fd: number) => files.read(fd, READ_SIZE, undefined);

/** Gives what did not fit. Throws an `errno`. */
export function writePipe(fd: number, bytes: Uint8Array): Uint8Array {
  try {
    return bytes.subarray(files.write(fd, bytes, undefined));
  } catch (thrown) {
    if (isCode(thrown, "EAGAIN")) return bytes;
    throw thrown;
  }
}
