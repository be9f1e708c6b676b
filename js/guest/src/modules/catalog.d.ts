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
