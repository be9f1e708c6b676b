// `pier-agent/pi`: the types of Pi's extensions. It loads none of Pi's code.

import type { ExtensionFactory } from "@earendil-works/pi-coding-agent";

export type {
  AgentToolResult,
  ExtensionAPI,
  ExtensionContext,
  ExtensionEvent,
  ExtensionFactory,
  ProviderConfig,
  ProviderModelConfig,
  ToolCallEvent,
  ToolDefinition,
  ToolResultEvent,
} from "@earendil-works/pi-coding-agent";

/** Gives an inline extension its types. The factory runs for each run, so it must be safe to repeat. */
export function defineExtension(factory: ExtensionFactory): ExtensionFactory {
  return factory;
}
