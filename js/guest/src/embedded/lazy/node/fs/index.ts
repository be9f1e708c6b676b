// The members of `fs` whose files have other exports too.

export { constants } from "./constants.ts";
export { cpSync } from "./copy.ts";
export { Dir } from "./dir.ts";
export { Dirent, Stats } from "./stats.ts";
