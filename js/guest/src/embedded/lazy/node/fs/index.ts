// The members of `fs` that are not functions.

export { default as promises } from "node:fs/promises";
export { constants } from "./constants.ts";
export { Dir } from "./dir.ts";
export { Dirent, Stats } from "./stats.ts";
