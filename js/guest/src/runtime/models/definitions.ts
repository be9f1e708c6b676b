// Extensions' model objects, in the form that the host reads.

import type { ProviderHeaders } from "@earendil-works/pi-ai";
import type { ChatModel } from "./state.ts";

export function isChat(model: { type?: string }): boolean {
  return (model.type ?? "chat") === "chat";
}

/** Without those that are there to be removed. */
export function presentHeaders(headers: ProviderHeaders | undefined): Record<string, string> | undefined {
  const present = (header: [string, unknown]): header is [string, string] => typeof header[1] === "string";
  return headers ? Object.fromEntries(Object.entries(headers).filter(present)) : undefined;
}

/** Pi does not check these fields, and lists that come from servers have gaps in them. */
export function definitionOf(model: ChatModel): object {
  const limit = (tokens: number) => (tokens >= 1 ? Math.floor(tokens) : undefined);
  return {
    ...model,
    input: model.input?.filter((kind) => kind === "text" || kind === "image"),
    contextWindow: limit(model.contextWindow),
    maxTokens: limit(model.maxTokens),
    headers: presentHeaders(model.headers),
  };
}
