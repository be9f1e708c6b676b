// Pi's own package folder, which need not be installed.

import { readFileSync, realpathSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { getAgentDir } from "@earendil-works/pi-coding-agent/dist/config.js";
import manifest from "@earendil-works/pi-coding-agent/package.json" with { type: "json" };

export const pkg = manifest;

/** Pier reads nothing from here. It is the root of the paths to Pi's docs and examples in a subagent's prompt. */
export function getPackageDir(): string {
  return process.env.PI_PACKAGE_DIR || installedPi() || join(getAgentDir(), "pi-coding-agent");
}

/** The package of the first `pi` on the `PATH` that lies in one. */
function installedPi(): string | undefined {
  for (const folder of (process.env.PATH ?? "").split(":").filter((folder) => isAbsolute(folder))) {
    let path = ifReadable(() => realpathSync(join(folder, "pi"))) ?? "/";
    while (path !== "/") {
      path = dirname(path);
      if (ifReadable(() => JSON.parse(readFileSync(join(path, "package.json"), "utf8")).name) === pkg.name) return path;
    }
  }
  return undefined;
}

function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

export const isBunBinary = false;
