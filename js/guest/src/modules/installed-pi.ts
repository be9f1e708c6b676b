// The user's own Pi, which need not be installed.

import { readFileSync, realpathSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";

const PACKAGE = "@earendil-works/pi-coding-agent";

/** The first `pi` on the `PATH` that lies in Pi's package. */
export function installedPi(): { script: string; root: string } | undefined {
  for (const folder of (process.env.PATH ?? "").split(":").filter((folder) => isAbsolute(folder))) {
    const script = ifReadable(() => realpathSync(join(folder, "pi"))) ?? "/";
    for (let root = dirname(script); root !== "/"; root = dirname(root)) {
      const name = ifReadable(() => JSON.parse(readFileSync(join(root, "package.json"), "utf8")).name);
      if (name === PACKAGE) return { script, root };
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
