// The globals that QuickJS lacks.

import { chunk } from "../chunks.ts";
import { OWNED_GLOBALS } from "../compiled.ts";
import { currentRealm } from "../realm.ts";
import { clearTimer } from "../timers.ts";
import { AbortController, AbortSignal } from "./abort.ts";
import { createConsole } from "./console.ts";

/** The globals of each file in `lazy/`. */
const LAZY = { clone: ["structuredClone"], text: ["TextEncoder", "TextDecoder"], url: ["URL", "URLSearchParams"] };

export function installGlobals(log: (text: string) => void): void {
  const values = {
    AbortController,
    AbortSignal,
    global: globalThis,
    console: createConsole(log),
    clearTimeout: clearTimer,
    clearInterval: clearTimer,
    clearImmediate: clearTimer,
  };
  for (const [name, value] of Object.entries(values)) define(name, value);
  for (const [file, names] of Object.entries(LAZY)) {
    const load = () => {
      // A library may look for the globals that it is about to provide.
      for (const name of names) define(name, undefined);
      for (const name of names) define(name, chunk(file)[name]);
      return chunk(file);
    };
    for (const name of names) defineGetter(name, () => load()[name]);
  }
  for (const name of OWNED_GLOBALS) {
    if (name === "process") defineGetter(name, () => currentRealm().globals.process);
    else define(name, (...args: unknown[]) => Reflect.apply(currentRealm().globals[name], undefined, args));
  }
}

function define(name: string, value: unknown): void {
  Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
}

function defineGetter(name: string, get: () => unknown): void {
  Object.defineProperty(globalThis, name, { get, set: (value) => define(name, value), configurable: true });
}
