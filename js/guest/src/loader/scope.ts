// The contract between a compiled file and the loader.

/** The globals of which each extension has its own. */
export const OWNED_GLOBALS = ["setTimeout", "setInterval", "setImmediate", "queueMicrotask", "process"] as const;

export type OwnedGlobals = Record<(typeof OWNED_GLOBALS)[number], unknown>;

/** What a module's code sees beside the true globals. The compiler's output uses the `__vite` names. */
export const SCOPE = [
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

/** A module's code. It yields each static import, and is resumed with that module's namespace. */
export type Body = Generator<unknown, unknown, unknown> | AsyncGenerator<unknown, unknown, unknown>;

/** A file as a function. It holds no state, so all threads share it. */
export interface Compiled {
  default(scope: Scope): (this: unknown) => Body;
  /** False for CommonJS. */
  isModule: boolean;
}
