// What Pi's files load by a computed name, which the build cannot follow.

import * as fs from "node:fs/promises";
import * as os from "node:os";

export const importNodeModule = async (specifier: "node:fs/promises" | "node:os") =>
  specifier === "node:os" ? os : fs;

/** pi-tui's native addons are optional. */
export const loadNativePlatformHelper = () => undefined;
