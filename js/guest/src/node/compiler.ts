// Plugins' files as functions. They hold no state, so all threads share them.

import { folderOf } from "../loader/paths.ts";
import { type Compiled, SCOPE } from "../loader/scope.ts";
import { ask, evaluate } from "./scripts.ts";

interface Described {
  unit: { isModule: boolean; awaits: boolean };
  /** The files of its static imports. */
  resolved: Record<string, string>;
}

const compiled = new Map<string, Compiled>();
const resolved = new Map<string, string>();

const importKey = (folder: string, specifier: string, commonJs: boolean) => `${folder}\0${specifier}\0${commonJs}`;

export function resolve(folder: string, specifier: string, commonJs: boolean): string {
  const key = importKey(folder, specifier, commonJs);
  if (!resolved.has(key)) resolved.set(key, ask<string>({ resolve: [folder, specifier, commonJs] }).value);
  return resolved.get(key) as string;
}

export function forgetCode(): void {
  compiled.clear();
  resolved.clear();
}

/** Gives nothing for CommonJS, unless `always`. */
export function compile(file: string, always: boolean): Compiled | undefined {
  if (compiled.has(file)) return compiled.get(file);
  const reply = ask<Described | null>({ compile: [file, always] });
  if (!reply.value) return undefined;
  for (const [specifier, target] of Object.entries(reply.value.resolved)) {
    resolved.set(importKey(folderOf(file), specifier, false), target);
  }
  // The body has a function of its own, so that it may declare the scope's names again.
  const { isModule, awaits } = reply.value.unit;
  const header = `(function ({${SCOPE}}) { return (${awaits ? "async " : ""}function* () {${isModule ? '"use strict";' : ""}`;
  try {
    compiled.set(file, { isModule, default: evaluate(file, `${header}\n${reply.code}\n}); })`, reply.compiled) });
  } catch (error) {
    // For what oxc accepts and V8 does not, such as a broken pattern. Node starts the stack with the file and the line.
    const line = Number.parseInt(String((error as Error).stack).slice(file.length + 1), 10);
    throw Object.assign(error as Error, { location: line ? locate(file, line, 1) : file });
  }
  return compiled.get(file);
}

export function locate(file: string, line: number, column: number): string | undefined {
  return ask<string | null>({ locate: [file, line, column] }).value ?? undefined;
}
