// `sendMessage` and `sendUserMessage`.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Thread } from "../thread.ts";

type SendMessage = Parameters<ExtensionAPI["sendMessage"]>;
type SendUserMessage = Parameters<ExtensionAPI["sendUserMessage"]>;

/** Returns whether the message is one that the agent will answer. */
export function sendMessage(thread: Thread, ...[given, options]: SendMessage): boolean {
  const { triggerTurn, deliverAs = "steer" } = options ?? {};
  const isAside = !(triggerTurn ?? !thread.ask("isIdle"));
  const delivery = isAside && deliverAs !== "nextTurn" ? "aside" : deliverAs;
  const message = { ...customMessage(given), role: "custom", timestamp: Date.now() };
  send(thread, "send_message", { message, delivery, expands: false });
  return delivery === "steer" || delivery === "followUp";
}

export function sendUserMessage(thread: Thread, ...[given, options]: SendUserMessage): void {
  const parts = typeof given === "string" ? [{ type: "text", text: given } as const] : given;
  const text = parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
  const content = [{ type: "text", text }, ...parts.filter((part) => part.type !== "text")];
  if (!thread.isAboutToWork && thread.ask("isIdle")) {
    thread.isAboutToWork = true;
    Promise.resolve().then(() => {
      thread.isAboutToWork = false;
    });
  }
  send(thread, "send_user_message", {
    message: { role: "user", content, timestamp: Date.now() },
    delivery: options?.deliverAs ?? "start",
    source: "extension",
    expands: Boolean(options?.expandPromptTemplates),
  });
}

/** Untyped extensions leave fields out. */
export function customMessage({ customType, content, display, details }: SendMessage[0]) {
  return { customType: String(customType ?? ""), content: content ?? [], display: Boolean(display), details };
}

/** As in Pi, a message that cannot be sent is reported, and its sender goes on. */
function send(thread: Thread, activity: string, input: object): void {
  try {
    thread.ask("send", input);
  } catch (error) {
    thread.report("<runtime>", activity, error);
  }
}
