// What is left of `pi` and `ctx` once their session has been replaced or reloaded.

import type { Platform } from "./platform.ts";

/** Throws Pi's own error, since extensions tell it by its text when they stop their background work. */
export function refuseAsStale(platform: Platform): never {
  const runtime = platform.library("pier:pi-internals").createExtensionRuntime();
  runtime.invalidate();
  return runtime.assertActive() as never;
}

/** From now on, the context's methods throw when they are called, and its other members when they are read. */
export function expire(context: object, platform: Platform): void {
  const refuse = () => refuseAsStale(platform);
  for (const name in context) {
    const isMethod = typeof Object.getOwnPropertyDescriptor(context, name)?.value === "function";
    Object.defineProperty(context, name, isMethod ? { value: refuse } : { get: refuse });
  }
}
