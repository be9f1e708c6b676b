// Pi's own package folder, which is not installed.

import { join } from "node:path";
import { getAgentDir } from "@earendil-works/pi-coding-agent/dist/config.js";
import manifest from "@earendil-works/pi-coding-agent/package.json" with { type: "json" };

export const pkg = manifest;

/** Nothing is read from here. It is the root of the paths to Pi's docs and examples, which exist only if put there. */
export function getPackageDir(): string {
  return process.env.PI_PACKAGE_DIR || join(getAgentDir(), "pi-coding-agent");
}

export const isBunBinary = false;
