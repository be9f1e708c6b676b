/** What the build makes of `table.mjs`. */
declare module "pier:catalog" {
  /** The number of the chunk that defines each specifier's namespace. */
  export const chunks: Record<string, number>;
}

/** What the replacements get from the guest's `Linker`. */
declare module "pier:linker" {
  /** The thread whose extension is running. */
  export function currentThread(): import("../runtime/thread.ts").Thread;
}

/** What `build/facts.mjs` reads from Pi's code. */
declare module "pier:pi-facts" {
  /** The built-in providers, by id. */
  export const providers: Record<string, { name: string; baseUrl?: string }>;
  export const interactiveMethods: string[];
}
