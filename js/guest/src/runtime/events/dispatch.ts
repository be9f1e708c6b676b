import { MODEL_DISPATCHERS } from "../models/index.ts";
import type { Call } from "../peer.ts";
import type { Thread } from "../thread.ts";
import { atBoundary } from "./boundary.ts";
import { observeOnce } from "./early.ts";
import { observe } from "./hook.ts";
import { input } from "./input.ts";
import { messageEnd, messageStart, messageUpdate } from "./message.ts";
import { beforeAgentStart, context } from "./request.ts";
import { beforeChange, beforeCompact } from "./session.ts";
import { toolCall, toolResult } from "./tool.ts";

export interface HostEvent {
  type: string;
}

/** Runs every handler of an event, and gives what they changed. */
type Dispatcher = (thread: Thread, event: never, call: Call) => Promise<unknown>;

const DISPATCHERS: Record<string, Dispatcher> = {
  ...MODEL_DISPATCHERS,
  agent_before_settle: atBoundary,
  agent_end(thread, event, call) {
    thread.beginLull();
    return observe(thread, event, call);
  },
  before_agent_start: beforeAgentStart,
  context,
  input,
  message_end: messageEnd,
  message_start: messageStart,
  message_update: messageUpdate,
  session_before_compact: beforeCompact,
  session_before_fork: beforeChange,
  session_before_switch: beforeChange,
  session_before_tree: beforeChange,
  session_info_changed: observeOnce,
  thinking_level_select: observeOnce,
  tool_call: toolCall,
  tool_result: toolResult,
  turn_end: atBoundary,
};

export function dispatch(thread: Thread, event: HostEvent, call: Call): Promise<unknown> {
  call.onCancel((reason) => reason === "stopped" && thread.abortRunSignal());
  return (DISPATCHERS[event.type] ?? observe)(thread, event as never, call);
}
