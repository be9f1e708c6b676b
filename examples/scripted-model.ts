// A scripted stand-in for a model. It is not one: it understands nothing and needs no key.
// It hands the prompt to the `word_count` tool and repeats the tool's result.
// It also shows the least that a provider with its own `streamSimple` has to do.

import {
  type AssistantMessage,
  type AssistantMessageEventStream,
  createAssistantMessageEventStream,
  getCurrentTools,
  type Message,
  type Model,
  type TextContent,
  type ToolCall,
} from "@earendil-works/pi-ai";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

const FREE = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

function textOf({ content }: Message): string {
  if (typeof content === "string") return content;
  return content.map((part) => (part.type === "text" ? part.text : "")).join("");
}

function script(messages: Message[]): TextContent | ToolCall {
  const last = messages.findLast((message) => message.role !== "system");
  if (last?.role === "toolResult") {
    return { type: "text", text: `Scripted stand-in, not a model: ${last.toolName} says ${textOf(last)}.` };
  }
  if (last && getCurrentTools(messages).some((tool) => tool.name === "word_count")) {
    return { type: "toolCall", id: `call_${messages.length}`, name: "word_count", arguments: { text: textOf(last) } };
  }
  return { type: "text", text: "Scripted stand-in, not a model: load word-count.ts to see me call a tool." };
}

function reply(model: Model<string>, block: TextContent | ToolCall): AssistantMessageEventStream {
  const reason = block.type === "toolCall" ? "toolUse" : "stop";
  const message: AssistantMessage = {
    role: "assistant",
    content: [block],
    api: model.api,
    provider: model.provider,
    model: model.id,
    usage: { ...FREE, totalTokens: 0, cost: { ...FREE, total: 0 } },
    stopReason: reason,
    timestamp: Date.now(),
  };
  const at = { contentIndex: 0, partial: message };
  const stream = createAssistantMessageEventStream();
  stream.push({ type: "start", partial: message });
  if (block.type === "toolCall") {
    stream.push({ type: "toolcall_start", ...at });
    stream.push({ type: "toolcall_end", toolCall: block, ...at });
  } else {
    stream.push({ type: "text_start", ...at });
    stream.push({ type: "text_delta", delta: block.text, ...at });
    stream.push({ type: "text_end", content: block.text, ...at });
  }
  stream.push({ type: "done", reason, message });
  stream.end();
  return stream;
}

export default function scriptedModel(pi: ExtensionAPI): void {
  pi.registerProvider("scripted", {
    api: "scripted",
    baseUrl: "scripted:",
    apiKey: "none",
    models: [
      {
        id: "stand-in",
        name: "Scripted stand-in",
        reasoning: false,
        input: ["text"],
        cost: FREE,
        contextWindow: 128_000,
        maxTokens: 4096,
      },
    ],
    streamSimple: (model, context) => reply(model, script(context.messages)),
  });
}
