// Pi's `ExtensionContext`: the last argument of hooks and tools.

import type { ExtensionContext, ExtensionToolContext } from "@earendil-works/pi-coding-agent";
import { unsupportedMethods, unsupportedProperties } from "./errors.ts";
import type { Thread } from "./thread.ts";
import { printModeUi } from "./ui.ts";

const MISSING_PROPERTIES = ["sessionManager", "modelRegistry", "scopedModels"] as const;
const MISSING = unsupportedProperties("ctx", MISSING_PROPERTIES);
const MISSING_METHODS = unsupportedMethods("ctx", ["compact", "isProjectTrusted", "shutdown"]);
const MISSING_FOR_TOOLS = unsupportedProperties("ctx", ["tools", "executeTool"]);

export function createContext(thread: Thread): ExtensionContext {
  const context: Omit<ExtensionContext, (typeof MISSING_PROPERTIES)[number]> = {
    ...MISSING_METHODS,
    ui: printModeUi,
    hasUI: false,
    mode: thread.info.mode,
    cwd: thread.info.cwd,
    get model() {
      return thread.ask<ExtensionContext["model"]>("model");
    },
    get thinkingLevel() {
      return thread.ask<ExtensionContext["thinkingLevel"]>("thinkingLevel");
    },
    get signal() {
      return thread.runSignal;
    },
    isIdle: () => thread.ask("isIdle"),
    abort() {
      thread.ask("abort");
      thread.abortRunSignal();
    },
    hasPendingMessages: () => thread.ask<unknown[]>("pendingInput").length > 0,
    getContextUsage: () => thread.ask("contextUsage"),
    getSystemPrompt: () => thread.ask("systemPrompt"),
  };
  return Object.defineProperties(context, MISSING) as ExtensionContext;
}

export function createToolContext(thread: Thread): ExtensionToolContext {
  return Object.defineProperties(createContext(thread), MISSING_FOR_TOOLS) as ExtensionToolContext;
}
