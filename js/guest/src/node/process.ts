// Makes the process look to extensions as Pi's does, and keeps what they do to it away from the host.

import { builtinModules } from "node:module";
import { Writable } from "node:stream";
import { sourceFrame } from "../loader/stack.ts";
import { commandLine } from "../runtime/command-line.ts";
import type { Thread } from "../runtime/thread.ts";
import { locate } from "./compiler.ts";
import { currentRealm } from "./realm.ts";

type Variables = Record<string | symbol, string | undefined>;

/** `--eval` adds these to the globals, and Node's modules too. */
const EVAL_GLOBALS = ["module", "exports", "require", "__dirname", "__filename"];
const TRUE_GLOBALS = ["console", "crypto", "process"];

export function hideBootScript(): void {
  process.execArgv = [];
  Reflect.deleteProperty(process, "_eval");
  for (const name of [...EVAL_GLOBALS, ...builtinModules]) {
    if (!TRUE_GLOBALS.includes(name)) Reflect.deleteProperty(globalThis, name);
  }
  // Otherwise any of the user's processes could open a debugger on the environment.
  process.on("SIGUSR1", () => {});
}

/** Each thread has its own `process.argv`. */
export function setArguments(): void {
  const shared = [process.execPath, "pier"];
  const ofThread = new WeakMap<object, string[]>();
  Object.defineProperty(process, "argv", {
    get() {
      const thread = currentRealm()?.thread;
      if (thread && !ofThread.has(thread)) ofThread.set(thread, [process.execPath, ...commandLine(thread as Thread)]);
      return thread ? ofThread.get(thread) : shared;
    },
    set: (words) => ofThread.set(currentRealm()?.thread ?? {}, words),
  });
}

/** A change to `process.env` is seen in its thread alone, and by the processes that the thread starts. */
export function setEnvironment(env: Record<string, string>): void {
  const shared = Object.assign(process.env, env);
  const ofThread = new WeakMap<object, Variables>();
  const set = (variables: Variables, name: string | symbol, value: unknown) => Reflect.set(variables, name, `${value}`);
  Object.defineProperty(process, "env", {
    get() {
      const thread = currentRealm()?.thread;
      if (thread && !ofThread.has(thread)) ofThread.set(thread, new Proxy({ ...env }, { set }));
      return thread ? ofThread.get(thread) : shared;
    },
    set: (variables) => ofThread.set(currentRealm()?.thread ?? {}, variables),
  });
}

/** The console writes to these streams. `log` takes whole lines, without the last line break. */
export function redirectOutput(log: (text: string) => void): void {
  let waiting = "";
  const flush = () => {
    const lines = waiting.replace(/\n$/, "").split("\n");
    if (waiting) log(lines.map((line) => sourceFrame(line, locate)?.text ?? line).join("\n"));
    waiting = "";
  };
  const write = (bytes: Buffer, _: unknown, done: () => void) => {
    waiting += bytes;
    if (waiting.endsWith("\n")) flush();
    else setImmediate(flush);
    done();
  };
  for (const [name, fd] of Object.entries({ stdout: 1, stderr: 2 })) {
    Object.defineProperty(process, name, { value: Object.assign(new Writable({ write }), { fd }) });
  }
}

/** `onExit` hears why the guest is about to end. */
export function chargeFaults(onExit: (cause: string) => void): void {
  const activities = { uncaughtException: "callback", unhandledRejection: "unhandledRejection" };
  for (const [event, activity] of Object.entries(activities)) {
    process.on(event, (error) => {
      const realm = currentRealm();
      if (realm) realm.onFault(activity, error);
      else console.error(error);
    });
  }
  process.on("exit", (code) => onExit(`${currentRealm()?.file ?? "an extension"} called process.exit(${code})`));
}
