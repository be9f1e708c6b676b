import type { AssistantMessage, ToolCall, Usage } from "@earendil-works/pi-ai";
import type { MessageEndEvent, MessageStartEvent } from "@earendil-works/pi-coding-agent";
import { copy, watch } from "../json.ts";
import type { Call } from "../peer.ts";
import type { Thread } from "../thread.ts";
import { hooks, observe } from "./hook.ts";

export type Change = { contentIndex: number } & (
  | { type: "text_start" | "thinking_start" }
  | { type: "toolcall_start"; id: string; toolName: string }
  | { type: "text_delta" | "thinking_delta" | "toolcall_delta"; delta: string }
  | { type: "text_end" | "thinking_end"; content: string }
  | { type: "toolcall_end"; toolCall: ToolCall }
);

/** The JSON text of each unfinished call's arguments. */
const argumentText = new WeakMap<object, string>();

export function messageStart(thread: Thread, event: MessageStartEvent, call: Call): Promise<void> {
  if (event.message.role === "assistant") thread.partialReply = { ...copy(event.message), content: [] };
  return observe(thread, event, call);
}

/** Only the change crosses the pipe, so the message is put together here. */
export async function messageUpdate(
  thread: Thread,
  { type, usage, assistantMessageEvent: change }: { type: string; usage: Usage; assistantMessageEvent: Change },
  call: Call,
): Promise<void> {
  const message = thread.partialReply;
  // A handler that was added in the middle of a reply starts with the next one.
  if (!message) return;
  message.usage = usage;
  applyChange(thread, message.content, change);
  const event = { type, message, assistantMessageEvent: { ...change, partial: message } };
  await observe(thread, event, call);
}

export function applyChange(thread: Thread, blocks: AssistantMessage["content"], change: Change): void {
  const index = change.contentIndex;
  const block = blocks[index];
  switch (change.type) {
    case "text_start":
      blocks[index] = { type: "text", text: "" };
      break;
    case "thinking_start":
      blocks[index] = { type: "thinking", thinking: "" };
      break;
    case "toolcall_start":
      blocks[index] = unfinishedCall(thread, change.id, change.toolName);
      break;
    case "text_delta":
    case "thinking_delta":
    case "toolcall_delta":
      if (block?.type === "text") block.text += change.delta;
      else if (block?.type === "thinking") block.thinking += change.delta;
      else if (block) argumentText.set(block, (argumentText.get(block) ?? "") + change.delta);
      break;
    case "text_end":
      blocks[index] = { type: "text", text: change.content };
      break;
    case "thinking_end":
      blocks[index] = { type: "thinking", thinking: change.content };
      break;
    case "toolcall_end":
      blocks[index] = change.toolCall;
  }
}

/** Its arguments are parsed when read: doing so for every delta would take quadratic time. */
function unfinishedCall(thread: Thread, id: string, name: string): ToolCall {
  const block: ToolCall = {
    type: "toolCall",
    id,
    name,
    get arguments() {
      const { parseStreamingJson } = thread.platform.library("@earendil-works/pi-ai");
      return parseStreamingJson<ToolCall["arguments"]>(argumentText.get(block));
    },
  };
  return block;
}

/** A handler may edit the message in place, or return another of the same role. */
export async function messageEnd(thread: Thread, { type, message }: MessageEndEvent, call: Call) {
  const ifEdited = watch(message);
  for (const hook of hooks(thread, type, call)) {
    const replacement = (await hook.attempt<Partial<MessageEndEvent>>({ type, message }))?.message;
    if (!replacement) continue;
    if (replacement.role === message.role) message = replacement;
    else hook.report("message_end handlers must return a message with the same role");
  }
  const edited = ifEdited(message);
  return edited && { ...edited, content: (edited as { content?: unknown }).content ?? [] };
}
