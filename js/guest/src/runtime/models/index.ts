// The part of Pi's API that has to do with models.

import type { Credential, OAuthCredential, Provider } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext, ProviderConfig } from "@earendil-works/pi-coding-agent";
import { setThinkingLevel } from "../events/early.ts";
import type { Extension } from "../extension.ts";
import { watch } from "../json.ts";
import type { Call } from "../peer.ts";
import type { Thread } from "../thread.ts";
import { definitionOf } from "./definitions.ts";
import { beforeHeaders, beforeRequest } from "./hooks.ts";
import { logIn, refreshLogin, resolveAuth } from "./login.ts";
import {
  isConfigured,
  refreshProvider,
  registered,
  registerProvider,
  statusOf,
  unregisterProvider,
} from "./providers.ts";
import { stream } from "./serving.ts";
import type { ChatModel } from "./state.ts";
import { asDeclared, registerVirtualModel, route, unregisterVirtualModel } from "./virtual.ts";

export { ThreadModels } from "./state.ts";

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
    registerProvider: (provider: string | Provider, config?: ProviderConfig) =>
      registerProvider(extension.open(), provider, config),
    unregisterProvider: (name) => unregisterProvider(extension.open(), name),
    registerVirtualModel: (definition) => registerVirtualModel(extension.open(), definition as never),
    unregisterVirtualModel: (provider, id) => unregisterVirtualModel(extension.open(), provider, id),
    async setModel(model) {
      const thread = extension.liveThread;
      await thread.models.settled();
      if (!isConfigured(thread, statusOf(thread, model.provider))) return false;
      return thread.request<boolean>("setModel", definitionOf(model));
    },
    getThinkingLevel: () => extension.liveThread.ask("thinkingLevel"),
    setThinkingLevel: (level) => setThinkingLevel(extension.liveThread, level),
  };
}

/** In Pi this is the session's own object, so edits that are made before the reader yields take effect. */
export function currentModel(thread: Thread): ExtensionContext["model"] {
  if (thread.lentModel) return thread.lentModel.model;
  const given = thread.ask<ChatModel | undefined>("model");
  const model = asDeclared(thread, given);
  if (!model || model !== given || thread.readOnly) return model;
  thread.lentModel = { model, ifEdited: watch(model) };
  Promise.resolve().then(() => takeModelBack(thread));
  return model;
}

export function takeModelBack(thread: Thread): void {
  const edited = thread.lentModel?.ifEdited(thread.lentModel.model);
  thread.lentModel = undefined;
  if (edited) thread.tell("editModel", definitionOf(edited));
}

/** Through the libraries, so that a thread that never uses the registry never loads it. */
export function modelRegistry(thread: Thread): ExtensionContext["modelRegistry"] {
  return thread.platform.library("pier:pi-internals").modelRegistry(thread);
}

export function scopedModels(thread: Thread): ExtensionContext["scopedModels"] {
  const patterns = thread.readOnly ? [] : thread.ask<{ enabledModels?: string[] }>("settings").enabledModels;
  if (!patterns?.length) return [];
  const { resolveModelScopeFromModels } = thread.platform.library("pier:pi-internals");
  return resolveModelScopeFromModels(patterns, modelRegistry(thread).getAvailable()).scopedModels;
}

/** The host's methods, by name. */
export const MODEL_METHODS: Record<string, (thread: Thread, value: never, call: Call) => unknown> = {
  stream,
  route,
  async logIn(thread, [name]: [string], call) {
    const registration = registered(thread, name);
    const credential = await logIn(registration, call);
    // A provider that lists its models online gets to keep them for the runs to come, which do not go online.
    const refresh = refreshProvider(registration, { allowNetwork: process.env.PI_OFFLINE === undefined, credential });
    await refresh.catch((error) => registration.extension.report("refreshModels", error));
    return credential;
  },
  refreshLogin: (thread, [name, login]: [string, OAuthCredential], call) =>
    refreshLogin(registered(thread, name), login, call),
  resolveAuth: (thread, [name, login]: [string, Credential | null], call) =>
    resolveAuth(registered(thread, name), login, call),
};

/** Events whose handlers have a chaining rule of their own, by type. The rest are only observed. */
export const MODEL_DISPATCHERS: Record<string, (thread: Thread, event: never, call: Call) => Promise<unknown>> = {
  before_provider_headers: beforeHeaders,
  before_provider_request: beforeRequest,
};
