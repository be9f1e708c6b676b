// What Pi's libraries need of the host to reach a provider or the catalog.

import type { Context } from "@earendil-works/pi-ai";
import type { ModelRegistry } from "@earendil-works/pi-coding-agent";
import type { Thread } from "../thread.ts";
import { ABSENT_PROVIDERS, absentModels } from "./absent.ts";
import { type CallOptions, callModel } from "./calls.ts";
import { createRegistry, listed } from "./registry.ts";
import type { ChatModel } from "./state.ts";

type CallArguments = [model: ChatModel, context: Context, options?: CallOptions];

export const stream = (thread: Thread, ...call: CallArguments) => callModel(thread, { simple: false }, ...call);

export const streamSimple = (thread: Thread, ...call: CallArguments) => callModel(thread, { simple: true }, ...call);

/** Never goes to an extension's provider, since those wrap it. */
export const streamApi = (thread: Thread, api: string, ...call: CallArguments) =>
  callModel(thread, { simple: false, api }, ...call);

export const streamSimpleApi = (thread: Thread, api: string, ...call: CallArguments) =>
  callModel(thread, { simple: true, api }, ...call);

/** The built-in catalog, untouched by `models.json` and by extensions. */
export const getProviders = (thread: Thread) => [...thread.ask<string[]>("builtInProviders"), ...ABSENT_PROVIDERS];

export const getModels = (thread: Thread, provider: string) =>
  listed(thread, `built in: ${provider}`, 0, () => [
    ...thread.ask<ChatModel[]>("builtInModels", [String(provider), null]),
    ...absentModels(provider),
  ]);

export const getModel = (thread: Thread, provider: string, id: string): ChatModel | undefined =>
  thread.ask<ChatModel[]>("builtInModels", [String(provider), String(id)])[0] ??
  absentModels(provider).find((model) => model.id === id);

export const getEnvApiKey = (thread: Thread, provider: string) =>
  thread.ask<string | undefined>("environmentKey", String(provider));

export function modelRegistry(thread: Thread): ModelRegistry {
  thread.models.registry ??= createRegistry(thread);
  return thread.models.registry;
}
