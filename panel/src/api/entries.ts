// The parts of Pi's JSON that the panel shows. The OpenAPI document has them only as objects.

export interface Usage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  cost: { total: number };
}

export interface ToolCall {
  type: "toolCall";
  id: string;
  name: string;
  arguments: unknown;
}

export type Part =
  { type: "text"; text: string } | { type: "thinking"; thinking: string } | { type: "image" } | ToolCall;
export type Content = string | Part[];

export interface Reply {
  role: "assistant";
  content: Part[];
  provider: string;
  model: string;
  usage: Usage;
  errorMessage?: string;
  durationMs?: number;
  timestamp: number;
}

export interface ToolResult {
  role: "toolResult";
  toolCallId: string;
  content: Part[];
  isError: boolean;
  durationMs?: number;
  timestamp: number;
}

export type Entry = { id: string } & (
  | { type: "message"; message: { role: "user" | "system"; content: Content } | Reply | ToolResult }
  | { type: "custom_message"; customType: string; content: Content; display: boolean }
  | { type: "compaction"; summary: string }
);

export type Question = { id: string; title: string } & (
  | { kind: "confirm"; message: string }
  | { kind: "select"; options: string[] }
  | { kind: "input" | "editor"; placeholder?: string | null; prefill?: string | null }
);

/** What happened in a run, with each call beside its result. */
export type Step = { key: string } & (
  | { kind: "prompt"; text: string }
  | { kind: "reply"; text: string; thinking: string; reply: Reply }
  | { kind: "tool"; call: ToolCall; result?: ToolResult }
  | { kind: "note"; title: string; text: string }
);

export function textOf(content: Content): string {
  if (typeof content === "string") return content;
  return content
    .flatMap((part) => (part.type === "text" ? part.text : part.type === "image" ? "[image]" : []))
    .join("\n");
}

export const inputTokens = (usage: Usage): number => usage.input + usage.cacheRead + usage.cacheWrite;

export function stepsOf(entries: Entry[]): Step[] {
  const steps: Step[] = [];
  for (const entry of entries) {
    const key = entry.id;
    if (entry.type === "compaction") {
      steps.push({ key, kind: "note", title: "Earlier messages were summarised", text: entry.summary });
    } else if (entry.type === "custom_message" && entry.display) {
      steps.push({ key, kind: "note", title: entry.customType, text: textOf(entry.content) });
    } else if (entry.type === "message") {
      const { message } = entry;
      if (message.role === "user") steps.push({ key, kind: "prompt", text: textOf(message.content) });
      if (message.role === "assistant") steps.push(...stepsOfReply(key, message));
      if (message.role === "toolResult") {
        // Providers reuse ids, so it is the latest such call.
        const step = steps.findLast((it) => it.kind === "tool" && it.call.id === message.toolCallId && !it.result);
        if (step?.kind === "tool") step.result = message;
      }
    }
  }
  return steps;
}

function stepsOfReply(key: string, reply: Reply): Step[] {
  const thinking = reply.content.flatMap((part) => (part.type === "thinking" ? part.thinking : [])).join("\n");
  // The calls of a reply that broke off never run.
  const calls = reply.errorMessage ? [] : reply.content.filter((part) => part.type === "toolCall");
  return [
    { key, kind: "reply", text: textOf(reply.content), thinking, reply },
    ...calls.map((call, at): Step => ({ key: `${key}/${at}`, kind: "tool", call })),
  ];
}
