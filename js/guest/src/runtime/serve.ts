// The methods that the host may call.

import { dispatch, type HostEvent } from "./events/dispatch.ts";
import { type LoadRequest, load } from "./load.ts";
import { type Call, Peer } from "./peer.ts";
import type { Platform, Setup, Transport } from "./platform.ts";
import { type StreamRequest, stream } from "./providers.ts";
import { Thread, type ThreadInfo } from "./thread.ts";
import { prepareArguments, runTool, type ToolRequest } from "./tools.ts";

/** Makes the guest's end of the pipe. The engine hands it each frame that arrives. */
export function serve(platform: Platform, transport: Transport): Peer {
  const threads = new Map<number, Thread>();
  const peer: Peer = new Peer(transport, (method, id, value, call) => {
    if (id === undefined) return answerForGuest(platform, method, value);
    if (method === "open") return void threads.set(id, new Thread(id, value as ThreadInfo, peer, platform));
    const thread = threads.get(id);
    if (!thread) throw new Error(`Thread ${id} is not open`);
    if (method === "close") threads.delete(id);
    return answerForThread(thread, method, value, call);
  });
  return peer;
}

function answerForGuest(platform: Platform, method: string, value: unknown): unknown {
  switch (method) {
    case "setup":
      return platform.prepare(value as Setup);
    case "ping":
      return null;
    default:
      throw new Error(`Unknown method ${method}`);
  }
}

function answerForThread(thread: Thread, method: string, value: unknown, call: Call): unknown {
  switch (method) {
    case "load":
      return load(thread, value as LoadRequest, call);
    case "event":
      return dispatch(thread, value as HostEvent, call);
    case "prepareArguments":
      return prepareArguments(thread, value as ToolRequest);
    case "runTool":
      return runTool(thread, value as ToolRequest, call);
    case "stream":
      return stream(thread, value as StreamRequest, call);
    case "runEnded":
      return thread.endRun(value as boolean);
    case "close":
      return thread.close();
    default:
      throw new Error(`Unknown method ${method}`);
  }
}
