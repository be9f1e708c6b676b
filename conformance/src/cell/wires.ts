// A reply as a stream of server-sent events. Extensions that bring a provider may speak Anthropic's protocol.

import type { Call } from "./protocol.ts";

export type Reply = string | (Call & { id: string });

export function wireAt(url: string): ((reply: Reply) => string) | undefined {
  if (url.endsWith("/chat/completions")) return completions;
  return /\/v1\/messages(\?|$)/.test(url) ? anthropic : undefined;
}

function completions(reply: Reply): string {
  const delta =
    typeof reply === "string"
      ? { content: reply }
      : {
          tool_calls: [
            {
              index: 0,
              id: reply.id,
              type: "function",
              function: { name: reply.name, arguments: JSON.stringify(reply.arguments) },
            },
          ],
        };
  const chunks = [
    { choices: [{ index: 0, delta: { role: "assistant", ...delta }, finish_reason: null }] },
    {
      choices: [{ index: 0, delta: {}, finish_reason: typeof reply === "string" ? "stop" : "tool_calls" }],
      usage: { prompt_tokens: 1000, completion_tokens: 10, total_tokens: 1010 },
    },
  ];
  return `${chunks.map((chunk) => `data: ${JSON.stringify({ id: "reply", ...chunk })}\n\n`).join("")}data: [DONE]\n\n`;
}

function anthropic(reply: Reply): string {
  const usage = { input_tokens: 1000, output_tokens: 10 };
  const [content_block, delta, stop_reason] =
    typeof reply === "string"
      ? [{ type: "text", text: "" }, { type: "text_delta", text: reply }, "end_turn"]
      : [
          { type: "tool_use", id: reply.id, name: reply.name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(reply.arguments) },
          "tool_use",
        ];
  const events = [
    { type: "message_start", message: { id: "reply", type: "message", role: "assistant", content: [], usage } },
    { type: "content_block_start", index: 0, content_block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason }, usage },
    { type: "message_stop" },
  ];
  return events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
}
