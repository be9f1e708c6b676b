// `ctx.ui`. Nothing is drawn. Dialogs go to a person if the thread has one, and are dismissed if not.

import type { ExtensionUIContext, ExtensionUIDialogOptions } from "@earendil-works/pi-coding-agent";
import { observe } from "./events/hook.ts";
import type { Thread } from "./thread.ts";

const ignore = () => undefined;

const INERT = {
  custom: (async () => undefined) as () => Promise<never>,
  onTerminalInput: () => ignore,
  getEditorText: () => "",
  getAllThemes: () => [],
  getToolsExpanded: () => false,
  setTheme: () => ({ success: false, error: "UI not available" }),
  addAutocompleteProvider: ignore,
  getEditorComponent: ignore,
  getTheme: ignore,
  pasteToEditor: ignore,
  setEditorComponent: ignore,
  setEditorText: ignore,
  setFooter: ignore,
  setHeader: ignore,
  setHiddenThinkingLabel: ignore,
  setStatus: ignore,
  setTitle: ignore,
  setToolsExpanded: ignore,
  setWidget: ignore,
  setWorkingIndicator: ignore,
  setWorkingMessage: ignore,
  setWorkingVisible: ignore,
} satisfies Partial<ExtensionUIContext>;

interface Question {
  kind: "confirm" | "select" | "input" | "editor";
  title: string;
  [detail: string]: unknown;
}

export function createUi(thread: Thread): ExtensionUIContext {
  return {
    ...INERT,
    get theme() {
      return thread.platform.library("pier:pi-internals").theme;
    },
    notify(message, level = "info") {
      if (thread.hasUI) thread.tell("notify", [String(message), level]);
    },
    confirm: async (title, message = "", options) =>
      (await ask(thread, { kind: "confirm", title, message }, options)) === true,
    select: (title, choices, options) => ask(thread, { kind: "select", title, options: choices }, options),
    input: (title, placeholder, options) => ask(thread, { kind: "input", title, placeholder }, options),
    editor: (title, prefill) => ask(thread, { kind: "editor", title, prefill }),
  };
}

/** A question that is withdrawn, by its signal, its timeout or the end of the agent's work, counts as dismissed. */
async function ask<T>(
  thread: Thread,
  question: Question,
  options: ExtensionUIDialogOptions = {},
): Promise<T | undefined> {
  if (!thread.hasUI) return undefined;
  const timeout = options.timeout ? AbortSignal.timeout(options.timeout) : undefined;
  const signal = AbortSignal.any([options.signal, timeout, thread.runSignal].filter((one) => one !== undefined));
  const prompt = { reason: "ui_prompt", kind: question.kind, title: question.title };
  observe(thread, { type: "ui_prompt_start", ...prompt });
  try {
    return await thread.request<T>("ask", question, { signal });
  } catch (error) {
    if (signal.aborted) return undefined;
    throw error;
  } finally {
    observe(thread, { type: "ui_prompt_end", ...prompt });
  }
}
