// The modules that Pi's loader supplies. All threads share them, and an export is evaluated when it is first used.

import { chunks } from "pier:catalog";
import { type Exports, Linker } from "./linker.ts";

export type { Exports };

export class SuppliedModules {
  readonly #linker: Linker;

  /** `loadChunk` evaluates one of the build's chunks. `currentThread` gives the thread whose extension is running. */
  constructor(loadChunk: (name: string) => unknown, currentThread: () => object) {
    this.#linker = new Linker(loadChunk, currentThread);
  }

  /** The module that `specifier` names, if it is a supplied one. */
  get(specifier: string): Exports | undefined {
    return Object.hasOwn(chunks, specifier) ? this.#linker.scope(chunks[specifier] as number) : undefined;
  }
}
