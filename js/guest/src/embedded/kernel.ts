// What the chunks in `lazy/` may use of `main`, which holds the guest's state.

export { builtin, defineLacking } from "./builtins.ts";
export { host } from "./host.ts";
export { afterThisTask, stopWaiting, whenIdle, whenReady } from "./loop.ts";
export { currentRealm, type EmbeddedRealm, reportFault } from "./realm.ts";
export { withSourceLocations } from "./stack.ts";
