import { piPackageAt } from "../loader/paths.ts";
import type { Thread } from "./thread.ts";

/**
 * `process.argv` after the program, as Pi would have it for this thread. Extensions look there for Pi's package, for
 * whether a terminal is in use, and for their flags, which `getFlag` does not give to a factory.
 */
export function commandLine({ info, platform }: Thread): string[] {
  const pi = platform.library("pier:pi-internals").installedPi();
  // Only a copy that the loader knows by its path, or an import from there would start a second Pi in the guest.
  const script = pi && piPackageAt(`${pi.root}/dist/index.js`) ? pi.script : "pier";
  const flags = Object.entries(info.flags).flatMap(([name, value]) => [
    `--${name}`,
    ...(value === true ? [] : [value]),
  ]);
  return [script, "-p", ...(info.mode === "json" ? ["--mode", "json"] : []), ...flags];
}
