// The events that a synchronous setter causes. Pi starts their handlers before the setter returns, when the host cannot
// call the guest. So they fire here, and the host's own event, which other guests need, only waits for them.

import type { Call } from "../peer.ts";
import { nameEntry } from "../session/mirror.ts";
import type { Thread } from "../thread.ts";
import { hasHandlers, observe } from "./hook.ts";

type Change = { type: string; level?: string; previousLevel?: string; name?: string };

export interface EarlyEvent {
  event: Change;
  handled: Promise<void>;
}

export function setThinkingLevel(thread: Thread, wanted: string): void {
  const type = "thinking_level_select";
  const read = () => (hasHandlers(thread, type) ? thread.ask<string>("thinkingLevel") : undefined);
  const previousLevel = read();
  thread.ask("setThinkingLevel", String(wanted));
  const level = read();
  if (level !== previousLevel) fireEarly(thread, { type, level, previousLevel });
}

export function setSessionName(thread: Thread, name: string): void {
  const type = "session_info_changed";
  thread.ask("append", nameEntry(name));
  if (hasHandlers(thread, type)) fireEarly(thread, { type, name: thread.session.getSessionName() });
}

function fireEarly(thread: Thread, event: Change): void {
  const handled = observe(thread, { ...event });
  thread.firedEarly = [...(thread.firedEarly ?? []), { event, handled }];
}

export function observeOnce(thread: Thread, event: Change, call: Call): Promise<void> {
  const fields = ["type", "level", "previousLevel", "name"] as const;
  const fired = thread.firedEarly?.find((early) => fields.every((field) => early.event[field] === event[field]));
  thread.firedEarly = thread.firedEarly?.filter((early) => early !== fired);
  return fired?.handled ?? observe(thread, event, call);
}
