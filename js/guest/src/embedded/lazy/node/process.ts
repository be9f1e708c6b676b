// The members of `process` that `globals/process.ts` leaves until they are needed.

import { EventEmitter } from "node:events";
import type * as stream from "node:stream";
import { kill } from "pier:native/children";
import * as system from "pier:native/system";
import { lackingMembers } from "pier:provided";
import { commandLine } from "../../../runtime/command-line.ts";
import { EXIT_EVENTS } from "../../../runtime/platform.ts";
import type { Thread } from "../../../runtime/thread.ts";
import { builtin, defineLacking, type EmbeddedRealm } from "../../kernel.ts";
import { coded, invalidType } from "./errors.ts";
import { LogStream } from "./log-stream.ts";
import { callError, signalNumber } from "./system-errors.ts";

/** The version whose built-ins these follow. */
const NODE_VERSION = "26.10.0";

function hrtime([seconds, nanoseconds] = [0, 0]): [number, number] {
  const elapsed = Math.round(performance.now() * 1e6) - seconds * 1e9 - nanoseconds;
  return [Math.floor(elapsed / 1e9), elapsed % 1e9];
}
hrtime.bigint = () => BigInt(Math.round(performance.now() * 1e6));

function signal(pid: number, name: string | number = "SIGTERM"): true {
  if (Number(pid) !== (pid | 0)) throw invalidType("pid", "of type number", pid);
  const number = signalNumber(name);
  try {
    kill(pid | 0, number);
  } catch (thrown) {
    throw callError(thrown, "kill");
  }
  return true;
}

/** Other threads are running in this process. */
function exit(code?: number): never {
  throw coded(new Error(`An extension cannot end Pier with process.exit(${code ?? ""})`), "ERR_PROCESS_EXIT");
}

export function createMembers(realm: EmbeddedRealm): object {
  const { process } = realm.globals;
  const program = system.program();
  let input: unknown;
  let argv: string[] | undefined;
  const members = Object.assign(new EventEmitter(), {
    arch: system.arch,
    pid: system.pid,
    ppid: system.parentId(),
    domain: null,
    title: "pi",
    argv0: program,
    execPath: program,
    execArgv: [],
    exitCode: undefined,
    version: `v${NODE_VERSION}`,
    versions: { node: NODE_VERSION },
    release: { name: "node" },
    getuid: system.getuid,
    geteuid: system.geteuid,
    getgid: system.getgid,
    getegid: system.getegid,
    stdout: new LogStream(1),
    stderr: new LogStream(2),
    hrtime,
    uptime: () => performance.now() / 1000,
    kill: signal,
    exit,
    getBuiltinModule: (specifier: string) => builtin(specifier, realm),
    emitWarning(warning: string | Error, type?: string | { type?: string }) {
      const name = (typeof type === "object" ? type.type : type) ?? "Warning";
      const error = typeof warning === "string" ? Object.assign(new Error(warning), { name }) : warning;
      console.error(String(error));
      process.nextTick(() => process.emit("warning", error));
    },
  });
  const emptyInput = () =>
    Object.assign((builtin("stream") as unknown as typeof stream).Readable.from([], { objectMode: false }), { fd: 0 });
  Object.defineProperties(members, {
    argv: {
      get: () => (argv ??= [program, ...commandLine(realm.thread as Thread)]),
      set: (replacement) => {
        argv = replacement;
      },
      enumerable: true,
      configurable: true,
    },
    stdin: { get: () => (input ??= emptyInput()), configurable: true },
    [Symbol.toStringTag]: { value: "process" },
  });
  members.on("newListener", (event) => EXIT_EVENTS.includes(event) && realm.thread.announceLastWords());
  connectEvents(realm);
  return defineLacking(members, "process", lackingMembers.process);
}

/** For an extension, its thread's end is the process's. No signal reaches it. */
function connectEvents(realm: EmbeddedRealm): void {
  const { onFault, globals } = realm;
  const process: EventEmitter = globals.process;
  for (const event of EXIT_EVENTS)
    realm.resources.add({ close: () => process.emit(event, globals.process.exitCode ?? 0) });
  realm.onFault = (activity, error) => {
    const isHandled = () =>
      (activity === "unhandledRejection" && process.emit(activity, error)) || process.emit("uncaughtException", error);
    try {
      if (!realm.run(isHandled)) onFault(activity, error);
    } catch (thrownByListener) {
      onFault(activity, thrownByListener);
    }
  };
}
