// Pi's `ExtensionContext`: the last argument of hooks, tools and commands.

import type { CompactOptions, ContextUsage, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { currentModel, modelRegistry, scopedModels, takeModelBack } from "./models/index.ts";
import { restrictContext } from "./read-only.ts";
import type { Thread } from "./thread.ts";

export function createContext(thread: Thread): ExtensionContext {
  const context: ExtensionContext = {
    mode: thread.info.mode,
    cwd: thread.info.cwd,
    sessionManager: thread.session,
    get ui() {
      return thread.ui;
    },
    get hasUI() {
      return thread.hasUI;
    },
    get signal() {
      return thread.runSignal;
    },
    isIdle: () => thread.compactions === 0 && thread.ask("isIdle"),
    isProjectTrusted: () => thread.ask("isProjectTrusted"),
    hasPendingMessages: () => thread.ask<{ role: string }[]>("pendingInput").some(({ role }) => role === "user"),
    getContextUsage() {
      takeModelBack(thread);
      return thread.ask<ContextUsage | null>("contextUsage") ?? undefined;
    },
    getSystemPrompt: () => thread.ask("systemPrompt"),
    abort: () => stopAgent(thread, "abort"),
    compact: (options) => void compact(thread, options),
    // As in Pi's print mode, the process ends when its work does.
    shutdown() {},
    get model() {
      return currentModel(thread);
    },
    get thinkingLevel() {
      return thread.ask<ExtensionContext["thinkingLevel"]>("thinkingLevel");
    },
    get modelRegistry() {
      return modelRegistry(thread);
    },
    get scopedModels() {
      return scopedModels(thread);
    },
  };
  return thread.readOnly ? restrictContext(context) : context;
}

/** Only an abort outlasts a crash. */
function stopAgent(thread: Thread, how: "abort" | "interrupt"): void {
  thread.ask(how);
  thread.abortRunSignal();
}

/** Stops the agent first, as Pi does. The run is held open until the callback has had its chance to send more. */
async function compact(
  thread: Thread,
  { customInstructions, onComplete, onError }: CompactOptions = {},
): Promise<void> {
  const hold = new AbortController();
  thread.request("hold", undefined, { signal: hold.signal }).catch(() => {});
  try {
    stopAgent(thread, "interrupt");
    const result = await thread.compact(customInstructions);
    await onComplete?.(result);
  } catch (error) {
    await onError?.(error instanceof Error ? error : new Error(String(error)));
  } finally {
    // Handlers put their messages off with a timer of no delay, since Pi refuses one while it compacts.
    setTimeout(() => hold.abort());
  }
}
