import type {
  ToolCallEvent,
  ToolCallEventResult,
  ToolResultEvent,
  ToolResultEventResult,
} from "@earendil-works/pi-coding-agent";
import { messageOf } from "../errors.ts";
import { watch } from "../json.ts";
import type { Call } from "../peer.ts";
import type { Thread } from "../thread.ts";
import { toOutput } from "../tools.ts";
import { hooks } from "./hook.ts";

/** The first handler that blocks or throws decides. Handlers may edit the input in place. */
export async function toolCall(thread: Thread, event: ToolCallEvent, call: Call) {
  const { input } = event;
  const ifEdited = watch(input);
  for (const hook of hooks(thread, event.type, call)) {
    try {
      const result = await hook.invoke<ToolCallEventResult>(event);
      if (result?.block) {
        const reason = result.reason ? messageOf(result.reason) : undefined;
        return { veto: { reason, terminate: result.terminate === true } };
      }
    } catch (error) {
      if (thread.readOnly) hook.report(error);
      return { veto: { reason: thread.readOnly ? "extension_hook_failed" : messageOf(error) } };
    }
  }
  return { input: ifEdited(input) };
}

const RESULT_FIELDS = ["content", "details", "structuredContent", "isError", "usage"] as const;

/** Each handler sees the fields that those before it returned. */
export async function toolResult(thread: Thread, event: ToolResultEvent, call: Call) {
  event.isError ??= false;
  // No handler can change whether the call ends the run, so none is told.
  Reflect.deleteProperty(event, "terminate");
  const ifEdited = watch(toOutput(event.toolName, event));
  for (const hook of hooks(thread, event.type, call)) {
    const result = await hook.attempt<ToolResultEventResult>(event);
    if (!result) continue;
    // Structured content describes the content that it came with.
    if (result.content !== undefined) delete event.structuredContent;
    for (const field of RESULT_FIELDS) {
      if (result[field] !== undefined) Object.assign(event, { [field]: result[field] });
    }
  }
  return ifEdited(toOutput(event.toolName, event));
}
