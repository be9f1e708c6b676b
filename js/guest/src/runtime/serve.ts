// The methods that the host may call.

import { receive } from "./bus.ts";
import { runCommand } from "./commands.ts";
import { dispatch } from "./events/dispatch.ts";
import { load } from "./load.ts";
import { directCallError, prepareLoadout } from "./loadout.ts";
import { MODEL_METHODS } from "./models/index.ts";
import { type Call, type Handler, Peer } from "./peer.ts";
import type { Platform, Setup, Transport } from "./platform.ts";
import { start } from "./resources.ts";
import { Services } from "./services.ts";
import { Thread, type ThreadInfo } from "./thread.ts";
import { prepareArguments, runTool } from "./tools.ts";

const THREAD_METHODS: Record<string, (thread: Thread, value: never, call: Call) => unknown> = {
  ...MODEL_METHODS,
  load,
  start,
  event: dispatch,
  runCommand,
  prepareArguments,
  runTool,
  prepareLoadout,
  directCallError,
  receive,
  sections: (thread, ofHost, call) => thread.platform.library("pier:pi-internals").renderSections(thread, ofHost, call),
  runEnded: (thread, aborted: boolean) => thread.endRun(aborted),
  fireDueTimers: () => new Promise((fired) => setTimeout(fired)),
  unload: (thread, { keepsModules }: { keepsModules: boolean }) => thread.unload(keepsModules),
  finish: (thread) => thread.close(),
  close: (thread) => thread.close(),
};

/** Makes the guest's end of the pipe. The engine hands it each frame that arrives, and may `extend` its answers. */
export function serve(platform: Platform, transport: Transport, extend = (handler: Handler) => handler): Peer {
  const threads = new Map<number, Thread>();
  const services = new Services();
  const handler: Handler = (method, id, value, call) => {
    if (id === undefined) return answerForGuest(platform, services, method, value);
    if (method === "open") return void threads.set(id, new Thread(id, value as ThreadInfo, peer, platform, services));
    const thread = threads.get(id);
    if (!thread) throw new Error(`Thread ${id} is not open`);
    if (method === "close") threads.delete(id);
    const answer = THREAD_METHODS[method];
    if (!answer) throw new Error(`Unknown method ${method}`);
    // The answer may depend on a timer that is being held. This one lets them go if it is still awaited by then.
    if (thread.lull?.holdsTimers) thread.within(() => setImmediate(() => {}));
    return thread.within(() => answer(thread, value as never, call));
  };
  const peer: Peer = new Peer(transport, extend(handler));
  return peer;
}

function answerForGuest(platform: Platform, services: Services, method: string, value: unknown): unknown {
  switch (method) {
    case "setup":
      return platform.prepare(value as Setup);
    case "closeServices":
      return services.close(value as string[]);
    case "ping":
      return null;
    default:
      throw new Error(`Unknown method ${method}`);
  }
}
