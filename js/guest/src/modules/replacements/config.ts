// Pi's own package folder, which need not be installed.

import { join } from "node:path";
import { getAgentDir } from "@earendil-works/pi-coding-agent/dist/config.js";
import manifest from "@earendil-works/pi-coding-agent/package.json" with { type: "json" };
import { installedPi } from "../installed-pi.ts";

export const pkg = manifest;

/** Pier reads nothing from here. It is the root of the paths to Pi's docs and examples in a subagent's prompt. */
export function getPackageDir(): string {
  return process.env.PI_PACKAGE_DIR || installedPi()?.root || join(getAgentDir(), "pi-coding-agent");
}

export const isBunBinary = false;
