// What Node is given to evaluate. It must also run on a Node that is too old for the rest, to say so.

import { readSync, writeSync } from "node:fs";
import * as scripts from "./scripts.ts";

/** The arguments from `crates/guest/src/node`, after the compiler's socket. */
const [hostSocket, oldestNode, requirement] = process.argv.splice(1);

if (Number.parseInt(process.versions.node, 10) >= Number(oldestNode)) {
  scripts.loadChunk<typeof import("./main.ts")>("pier").start(Number(hostSocket));
} else {
  const value = `${requirement}, and ${process.execPath} is ${process.versions.node}`;
  writeSync(Number(hostSocket), `${JSON.stringify({ method: "failed", value })}\n`);
  // Exiting at once could fail the host's next write before it has read why.
  while (readSync(Number(hostSocket), Buffer.alloc(4096)) > 0);
}
