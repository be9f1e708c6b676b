// The part of Pi's API that has to do with models.

import type { ExtensionAPI, ExtensionContext, ProviderConfig } from "@earendil-works/pi-coding-agent";
import { unsupported, unsupportedMethods, unsupportedProperties } from "../errors.ts";
import type { Extension } from "../extension.ts";
import type { Call } from "../peer.ts";
import type { Thread } from "../thread.ts";
import { type Provider, registerProvider, type StreamRequest, stream, unregisterProvider } from "./providers.ts";

/** What a thread's extensions have registered. It is made anew when they load afresh. */
export class ThreadModels {
  readonly providers = new Map<string, Provider>();
}

type ModelApi = Pick<
  ExtensionAPI,
  | "registerProvider"
  | "unregisterProvider"
  | "registerVirtualModel"
  | "unregisterVirtualModel"
  | "setModel"
  | "getThinkingLevel"
  | "setThinkingLevel"
>;

export function modelApi(extension: Extension): ModelApi {
  return {
    ...unsupportedMethods("pi", ["registerVirtualModel", "unregisterVirtualModel", "setModel", "setThinkingLevel"]),
    registerProvider(name: unknown, config?: ProviderConfig) {
      if (typeof name !== "string") throw unsupported("pi.registerProvider(provider); pass a name and a config");
      registerProvider(extension.open(), name, config);
    },
    unregisterProvider: (name) => unregisterProvider(extension.open(), name),
    getThinkingLevel: () => extension.threadFor("getThinkingLevel").ask("thinkingLevel"),
  };
}

export type ModelContext = Pick<ExtensionContext, "model" | "thinkingLevel" | "modelRegistry" | "scopedModels">;

export function modelContext(thread: Thread): ModelContext {
  const context = {
    get model() {
      return thread.ask<ExtensionContext["model"]>("model");
    },
    get thinkingLevel() {
      return thread.ask<ExtensionContext["thinkingLevel"]>("thinkingLevel");
    },
    scopedModels: [],
  };
  return Object.defineProperties(context, unsupportedProperties("ctx", ["modelRegistry"])) as unknown as ModelContext;
}

/** The host's methods, by name. */
export const MODEL_METHODS: Record<string, (thread: Thread, value: never, call: Call) => unknown> = {
  stream: (thread, request: StreamRequest, call) => stream(thread, request, call),
};

/** Events whose handlers have a chaining rule of their own, by type. The rest are only observed. */
export const MODEL_DISPATCHERS: Record<string, (thread: Thread, event: never, call: Call) => Promise<unknown>> = {};
