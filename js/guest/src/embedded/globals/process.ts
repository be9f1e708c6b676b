import { platform } from "pier:native";
import { unsupportedMethods, unsupportedProperties } from "../../runtime/errors.ts";

type Variables = Record<string, string>;

const MISSING = Object.defineProperties(
  unsupportedMethods("process", ["chdir", "exit", "hrtime", "kill", "memoryUsage", "off", "on", "once", "uptime"]),
  unsupportedProperties("process", ["arch", "argv", "execPath", "pid", "stderr", "stdin", "stdout"]),
);

let variables: Variables = {};
let folder = "/";
const variablesOfThread = new WeakMap<object, Variables>();

export function setEnvironment(env: Variables, cwd: string): void {
  variables = env;
  folder = cwd;
}

/** An extension's `process`. A change to `env` is seen in its thread alone. */
export function createProcess(thread: object, queueMicrotask: (callback: () => void) => void): object {
  return {
    __proto__: MISSING,
    platform,
    cwd: () => folder,
    nextTick: (callback: (...args: unknown[]) => void, ...args: unknown[]) => queueMicrotask(() => callback(...args)),
    get env() {
      if (!variablesOfThread.has(thread)) variablesOfThread.set(thread, { ...variables });
      return variablesOfThread.get(thread);
    },
  };
}
