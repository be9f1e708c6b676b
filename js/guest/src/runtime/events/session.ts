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

/** Pier summarises a turn that the cut splits together with the rest, so there is never a prefix. */
export function beforeCompact(thread: Thread, event: SessionBeforeCompactEvent, call: Call) {
  const { createFileOps, extractFileOpsFromMessage } = thread.platform.library("pier:pi-internals");
  const fileOps = createFileOps();
  for (const message of event.preparation.messagesToSummarize) extractFileOpsFromMessage(message, fileOps);
  Object.assign(event.preparation, { fileOps, turnPrefixMessages: [], isSplitTurn: false });
  event.branchEntries = thread.session.getBranch();
  return beforeChange(thread, event, call);
}
