// A `context` hook at its most costly: before each request it rewrites every tool result in the thread.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function shortenResults(pi: ExtensionAPI): void {
  pi.on("context", ({ messages }) => ({
    messages: messages.map((message) => {
      if (message.role !== "toolResult") return message;
      const content = message.content.map((part) =>
        part.type === "text" ? { ...part, text: `${part.text.slice(0, 10)}...` } : part,
      );
      return { ...message, content };
    }),
  }));
}
