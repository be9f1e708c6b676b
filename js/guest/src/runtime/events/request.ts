// The events that shape what the model reads.

import type { BeforeAgentStartEventResult } from "@earendil-works/pi-coding-agent";
import { createContext } from "../context.ts";
import type { Delta, Message } from "../history.ts";
import { isObject, watch } from "../json.ts";
import type { Call } from "../peer.ts";
import { customMessage } from "../session/messages.ts";
import type { Thread } from "../thread.ts";
import { type Hook, hooks } from "./hook.ts";

interface AgentStart {
  type: string;
  systemPromptOptions: { forceSystemPrompt?: string };
}

export async function beforeAgentStart(thread: Thread, trigger: AgentStart, call: Call) {
  const options = trigger.systemPromptOptions;
  const ifEdited = watch(options);
  const getSystemPrompt = () => thread.ask<string>("renderPrompt", options);
  const context = Object.assign(createContext(thread), { getSystemPrompt });
  const messages = [];
  for (const hook of hooks(thread, trigger.type, call)) {
    const event = {
      ...trigger,
      get systemPrompt() {
        return getSystemPrompt();
      },
    };
    const result = await hook.attempt<BeforeAgentStartEventResult>(event, context);
    if (result?.message) messages.push(customMessage(result.message));
    if (typeof result?.systemPrompt === "string") options.forceSystemPrompt = result.systemPrompt;
    else if (result?.systemPrompt !== undefined) hook.report("The returned systemPrompt is not a string");
  }
  return { messages, systemPromptOptions: ifEdited(options) };
}

/** Fires `context`, then `context_with_system`. The system message comes along only if the latter has handlers. */
export function context(thread: Thread, event: { messages: Delta }, call: Call): Promise<Delta | undefined> {
  return thread.history.hooks.edit(event.messages, async (messages) => {
    const head = messages.splice(0, messages[0]?.role === "system" ? 1 : 0);
    const hasHead = head.length > 0;
    const given = messages;
    for (const hook of hooks(thread, "context", call)) {
      messages = await edit(hook, "context", messages);
      // No `context` handler sees a system message, not even one that another has added.
      if (!messages.some(isSystem)) continue;
      head.push(...messages.filter(isSystem));
      messages = messages.filter((message) => !isSystem(message));
    }
    if (!hasHead) return head.concat(messages);
    const isIntact = messages.length === given.length && messages.every((message, at) => message === given[at]);
    messages = messages.toSpliced(isIntact ? countBeforePrompt(thread, messages) : 0, 0, ...head);

    for (const hook of hooks(thread, "context_with_system", call)) {
      const hadHead = messages[0]?.role === "system";
      messages = await edit(hook, "context_with_system", messages);
      if (hadHead && messages[0]?.role !== "system") {
        hook.report("The handler removed the leading system message, so the request has no prompt and no tools");
      }
    }
    return messages;
  });
}

/** As in Pi, the messages that extensions sent before the first prompt come before its system message. */
function countBeforePrompt(thread: Thread, messages: Message[]): number {
  if (messages[0]?.role !== "custom") return 0;
  const entries = thread.session.buildContextEntries().filter(({ type }) => type.endsWith("message"));
  const first = entries.findIndex(({ type }) => type === "message");
  const entry = entries[first];
  return entry?.type === "message" && isSystem(entry.message) ? first : 0;
}

const isSystem = ({ role }: Message) => role === "system";

async function edit(hook: Hook, type: string, messages: Message[]): Promise<Message[]> {
  const lent = messages.slice();
  const edited = (await hook.attempt<{ messages?: Message[] }>({ type, messages: lent }))?.messages ?? lent;
  if (Array.isArray(edited) && edited.findIndex((message) => !isObject(message)) < 0) return edited;
  hook.report("The handler left something other than a list of messages");
  return messages;
}
