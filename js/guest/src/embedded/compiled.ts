// Files as functions. They hold no state, so all threads share them.

import * as native from "pier:native";
import { supplied } from "./chunks.ts";

/** The globals of which each extension has its own. */
export const OWNED_GLOBALS = ["setTimeout", "setInterval", "setImmediate", "queueMicrotask", "process"] as const;

/** What a module's code sees beside the true globals. The compiler's output uses the `__vite` names. */
const SCOPE = [
  ...OWNED_GLOBALS,
  "require",
  "module",
  "exports",
  "__dirname",
  "__filename",
  "__vite_ssr_import__",
  "__vite_ssr_dynamic_import__",
  "__vite_ssr_import_meta__",
  "__vite_ssr_exports__",
  "__vite_ssr_exportAll__",
] as const;

export type Scope = Record<(typeof SCOPE)[number], unknown>;

const compiled = new Map<string, native.Compiled>();

export function compile(file: string): native.Compiled {
  if (!compiled.has(file)) compiled.set(file, native.compile(file, SCOPE.join()));
  return compiled.get(file) as native.Compiled;
}

export function folderOf(file: string): string {
  return file.slice(0, file.lastIndexOf("/")) || "/";
}

/** Compiles files and what they import, and runs none of them. */
export function precompile(files: string[]): void {
  const visit = (folder: string, specifier: string) => {
    try {
      if (supplied.get(specifier)) return;
      const file = native.resolve(folder, specifier, false);
      if (compiled.has(file) || file.endsWith(".json")) return;
      for (const next of compile(file).imports) visit(folderOf(file), next);
    } catch {
      // The thread that loads the file meets the same error, and reports it.
    }
  };
  for (const file of files) visit("/", file);
}
