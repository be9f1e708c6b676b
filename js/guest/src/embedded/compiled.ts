// Files as functions. They hold no state, so all threads share them.

import * as native from "pier:native";
import { folderOf } from "../loader/paths.ts";
import { SCOPE } from "../loader/scope.ts";
import type { Setup } from "../runtime/platform.ts";
import { supplied } from "./chunks.ts";

export { OWNED_GLOBALS } from "../loader/scope.ts";

const compiled = new Map<string, native.Compiled>();
let refusals: Record<string, string> = {};

export function prepareLoader({ cacheDir, files, refused = {} }: Setup): void {
  refusals = refused;
  native.useCache(cacheDir);
  precompile(files);
}

export function forgetCode(): void {
  compiled.clear();
}

export function compile(file: string): native.Compiled {
  if (refusals[file]) throw new Error(refusals[file]);
  if (!compiled.has(file)) compiled.set(file, native.compile(file, SCOPE.join()));
  return compiled.get(file) as native.Compiled;
}

/** Compiles files and what they import, and runs none of them. */
function precompile(files: string[]): void {
  const visit = (folder: string, specifier: string) => {
    try {
      if (specifier.startsWith("node:") || supplied.get(specifier)) return;
      const file = native.resolve(folder, specifier, false);
      if (compiled.has(file) || file.endsWith(".json")) return;
      for (const next of compile(file).imports) visit(folderOf(file), next);
    } catch {
      // The thread that loads the file meets the same error, and reports it.
    }
  };
  for (const file of files) visit("/", file);
}
