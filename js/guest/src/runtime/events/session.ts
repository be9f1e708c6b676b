// The events that come before a change to the session, and may cancel it.

import type { SessionBeforeCompactEvent } from "@earendil-works/pi-coding-agent";
import { isObject } from "../json.ts";
import type { Call } from "../peer.ts";
import type { Thread } from "../thread.ts";
import { wholeTokens } from "../usage.ts";
import { hooks } from "./hook.ts";

/** The first handler to cancel decides, and otherwise the last to answer. */
export async function beforeChange(thread: Thread, change: { type: string }, call: Call) {
  const controller = new AbortController();
  call.onCancel(() => controller.abort());
  const event = { ...change, signal: controller.signal };
  let verdict: Record<string, unknown> | undefined;
  for (const hook of hooks(thread, event.type, call)) {
    const result = await hook.attempt(event);
    if (isObject(result)) verdict = result;
    if (verdict?.cancel) return { cancel: true };
  }
  if (!verdict) return undefined;
  const { customInstructions, replaceInstructions, label } = verdict;
  const given = verdict.compaction ?? verdict.summary;
  const summary = isObject(given) ? { ...given, usage: wholeTokens(given.usage) } : undefined;
  return { summary, customInstructions, replaceInstructions, label };
}

/** Where the cut falls within a turn, Pi sets the turn's start apart from the turns before it. */
export function beforeCompact(thread: Thread, event: SessionBeforeCompactEvent, call: Call) {
  const { createFileOps, extractFileOpsFromMessage } = thread.platform.library("pier:pi-internals");
  const { messagesToSummarize: messages, firstKeptEntryId } = event.preparation;
  const fileOps = createFileOps();
  for (const message of messages) extractFileOpsFromMessage(message, fileOps);

  const firstKept = thread.session.getEntry(firstKeptEntryId);
  const cutsTurn = firstKept?.type === "message" && firstKept.message.role === "assistant";
  const turnStart = cutsTurn ? messages.findLastIndex(({ role }) => role !== "assistant" && role !== "toolResult") : -1;
  const turnPrefixMessages = turnStart < 0 ? [] : messages.splice(turnStart);
  Object.assign(event.preparation, { fileOps, turnPrefixMessages, isSplitTurn: turnStart >= 0 });
  event.branchEntries = thread.session.getBranch();
  return beforeChange(thread, event, call);
}
