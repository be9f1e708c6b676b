// Where things are on this machine.

import { realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

export const SUITE = dirname(import.meta.dirname);
export const REPOSITORY = dirname(SUITE);
export const REFERENCE = realpathSync(join(REPOSITORY, "node_modules"));
export const CELL = join(SUITE, "src/cell");

const TARGET = resolve(REPOSITORY, process.env.CARGO_TARGET_DIR ?? "target");
export const PIER = resolve(process.env.PIER_BIN ?? join(TARGET, "debug/pier"));
export const CACHE = resolve(process.env.PIER_CONFORMANCE_CACHE ?? join(TARGET, "conformance/cache"));
/** What was compared, for each scenario that differed. */
export const EVIDENCE = join(TARGET, "conformance/differences");
