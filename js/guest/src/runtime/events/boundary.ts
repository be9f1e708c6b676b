// `turn_end` and `agent_before_settle`, whose handlers may add entries and ask for another model request.

import type { BoundaryContextPreview, BoundaryResult, BoundaryState } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../errors.ts";
import type { Delta } from "../history.ts";
import type { Call } from "../peer.ts";
import type { Thread } from "../thread.ts";
import { hooks } from "./hook.ts";

type Drafts = BoundaryState["entries"];

export async function atBoundary(thread: Thread, base: BoundaryState & { type: string }, call: Call) {
  let { entries, continue: keepGoing } = base;
  let valid = true;
  for (const hook of hooks(thread, base.type, call)) {
    const context = preview(thread, valid ? entries.slice() : []);
    const result = await hook.attempt<BoundaryResult>({ ...base, entries, continue: keepGoing, context });
    if (result?.entries !== undefined) entries = result.entries;
    if (result?.continue !== undefined) keepGoing = Boolean(result.continue);
    try {
      // The host answers only for entries that it could add.
      if (!Array.isArray(entries) || entries.length > 0) thread.ask("endsInReply", entries);
      valid = true;
    } catch (error) {
      // A later handler may still mend them.
      valid = false;
      hook.report(`Invalid boundary entries: ${messageOf(error)}`);
    }
  }
  return valid ? { entries, continue: keepGoing } : undefined;
}

/** What the model would read once `drafts` were added. A field is fetched when it is first read. */
function preview(thread: Thread, drafts: Drafts): BoundaryContextPreview {
  const known: Partial<BoundaryContextPreview> = {};
  const context: BoundaryContextPreview = {
    get contextEntries() {
      known.contextEntries ??= thread.ask<BoundaryContextPreview["contextEntries"]>("contextEntries", drafts);
      return known.contextEntries;
    },
    get contextMessages() {
      known.contextMessages ??= thread.history.preview.update(
        thread.ask<Delta>("contextMessages", drafts),
      ) as BoundaryContextPreview["contextMessages"];
      return known.contextMessages;
    },
    get llmMessages() {
      const { convertToLlm } = thread.platform.library("@earendil-works/pi-coding-agent");
      known.llmMessages ??= convertToLlm(context.contextMessages);
      return known.llmMessages;
    },
    get pendingMessages() {
      known.pendingMessages ??= thread.ask<BoundaryContextPreview["pendingMessages"]>("pendingInput");
      return known.pendingMessages;
    },
    get canContinue() {
      return thread.ask("endsInReply", drafts) === false || context.pendingMessages.length > 0;
    },
  };
  return context;
}
