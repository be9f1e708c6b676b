// `ctx.modelRegistry`. A provider's models cross the pipe when they are first listed, and again only if they change.

import { providers as builtIn } from "pier:pi-facts";
import type { AnyModel, ModelAuth, ModelsRefreshOptions, ModelType, Provider } from "@earendil-works/pi-ai";
import type { ModelRegistry } from "@earendil-works/pi-coding-agent";
import { messageOf, unsupported } from "../errors.ts";
import type { Thread } from "../thread.ts";
import { ABSENT_PROVIDERS, absentModels } from "./absent.ts";
import { callModel } from "./calls.ts";
import { definitionOf } from "./definitions.ts";
import { oauthOf } from "./login.ts";
import {
  isConfigured,
  modelsOf,
  refreshProvider,
  registerProvider,
  statusOf,
  unregisterProvider,
} from "./providers.ts";
import { createRuntime } from "./runtime.ts";
import type { ChatModel, Status } from "./state.ts";
import { registerVirtualModel, unregisterVirtualModel } from "./virtual.ts";

type Members = Pick<ModelRegistry, keyof ModelRegistry>;

export function createRegistry(thread: Thread): ModelRegistry {
  const status = (provider: string) => statusOf(thread, provider);
  const registration = (provider: string) => thread.models.providers.get(provider);
  const absent = (provider: string) => (registration(provider)?.config.models ? [] : absentModels(provider));
  const providerIds = () => [...new Set([...providers(thread)[1].map(({ id }) => id), ...ABSENT_PROVIDERS])];
  const isReady = (status: Status | undefined) => isConfigured(thread, status);
  // The registry is shared, so what is registered through it is charged to the first extension.
  const owner = () => {
    if (!thread.active[0]) throw new Error("The registry cannot be changed while the first extension loads");
    return thread.active[0];
  };
  const find = (provider: string, id: string) =>
    thread.ask<ChatModel | undefined>("findModel", [String(provider), String(id)]) ??
    absent(provider).find((model) => model.id === id);
  const ofType = (type: ModelType, provider?: string): AnyModel[] => {
    const isWanted = (id: string) => provider === undefined || id === provider;
    if (type === "chat") {
      const models = chatModels(thread, ({ id }) => isWanted(id));
      const isUnlisted = (id: string) => isWanted(id) && !models.some((model) => model.provider === id);
      return [...models, ...ABSENT_PROVIDERS.filter(isUnlisted).flatMap(absent)];
    }
    const registrations = [...thread.models.providers.values()].filter(({ name }) => isWanted(name));
    return registrations.flatMap((it) => modelsOf(it) ?? []).filter((model) => model.type === type);
  };
  const findOfType = (type: ModelType, provider: string, id: string) =>
    (type === "chat" ? find(provider, id) : ofType(type, provider).find((model) => model.id === id)) as never;
  const authOf = (model: object) =>
    thread.request<ModelAuth | undefined>("credentials", model).then(withoutEmptyHeaders);

  const registry: Members = {
    refresh: (options) => refresh(thread, options),
    // A `models.json` or a provider with an error in it is refused outright.
    getError: () => undefined,
    getAll: () => ofType("chat") as ChatModel[],
    getAvailable: () => chatModels(thread, isReady),
    find,
    findOfType,
    getModelOfType: findOfType,
    getModelsOfType: (type, provider) => ofType(type, provider) as never,
    async getAvailableOfType(type, provider) {
      const configured = new Set(providers(thread)[1].flatMap((it) => (isReady(it) ? it.id : [])));
      return ofType(type, provider).filter((model) => configured.has(model.provider)) as never;
    },

    hasConfiguredAuth: (model) => isReady(status(model.provider)),
    isUsingOAuth: (model) => status(model.provider)?.usesOauth ?? false,
    getProviderAuthStatus(provider) {
      const found = status(provider);
      return { configured: isReady(found), ...(found?.source && { source: found.source }) };
    },
    async getApiKeyAndHeaders(model) {
      try {
        const demandsKey = registration(model.provider)?.config.authHeader;
        if (demandsKey && !isReady(status(model.provider))) throw new Error(`No API key found for "${model.provider}"`);
        return { ok: true, ...(await authOf(definitionOf(model))) };
      } catch (error) {
        return { ok: false, error: messageOf(error) };
      }
    },
    async getProviderAuth(provider) {
      const auth = isReady(status(provider)) ? await authOf({ provider }) : undefined;
      return auth && { auth };
    },
    getApiKeyForProvider: (provider) =>
      authOf({ provider }).then(
        (auth) => auth?.apiKey,
        () => undefined,
      ),

    stream: (model, context, options) =>
      callModel(thread, { simple: false, ofRegistry: true }, model, context, options as never),
    streamSimple: (model, context, options) =>
      callModel(thread, { simple: true, ofRegistry: true }, model, context, options),
    complete: (model, context, options) => registry.stream(model, context, options).result(),
    classify: async (model) => ({ ...refusal("classifier", model), answers: {} }),
    generateImages: async (model) => ({ ...refusal("image", model), output: [] }),

    getProviderDisplayName(provider) {
      const { native, config } = registration(provider) ?? {};
      return native?.name ?? config?.name ?? builtIn[provider]?.name ?? config?.oauth?.name ?? provider;
    },
    getProvider(id) {
      const own = registration(id);
      if (own?.native || !(status(id) || ABSENT_PROVIDERS.includes(id))) return own?.native;
      const apiKey = { name: "API key", resolve: () => registry.getProviderAuth(id) };
      return {
        id,
        name: registry.getProviderDisplayName(id),
        baseUrl: own?.config.baseUrl ?? builtIn[id]?.baseUrl,
        auth: { apiKey, oauth: own && oauthOf(own) },
        getModels: () => ofType("chat", id) as ChatModel[],
        getAllModels: () => ofType("chat", id),
        stream: registry.stream as Provider["stream"],
        streamSimple: registry.streamSimple,
      };
    },
    registerProvider: (provider: string | Provider, config?: object) => registerProvider(owner(), provider, config),
    unregisterProvider: (provider) => unregisterProvider(owner(), provider),
    registerVirtualModel: (definition) => registerVirtualModel(owner(), definition),
    unregisterVirtualModel: (provider, id) => unregisterVirtualModel(owner(), provider, id),
    getRegisteredProviderConfig: (name) => (registration(name)?.native ? undefined : registration(name)?.config),
    getRegisteredNativeProvider: (name) => registration(name)?.native,
    getRegisteredProviderIds: () => [...thread.models.providers.keys()],
  };
  return Object.defineProperty(registry, "runtime", { value: createRuntime(registry, providerIds) }) as ModelRegistry;
}

/** A copy of the list under `key`, which is fetched unless it is known at this revision. */
export function listed(thread: Thread, key: string, revision: number, fetch: () => ChatModel[]): ChatModel[] {
  let list = thread.models.lists.get(key);
  if (list?.revision !== revision) {
    list = { revision, models: fetch() };
    thread.models.lists.set(key, list);
  }
  return [...list.models];
}

function providers(thread: Thread): [revision: number, Status[]] {
  return thread.ask("providers");
}

function chatModels(thread: Thread, isWanted: (provider: Status) => boolean): ChatModel[] {
  const [revision, statuses] = providers(thread);
  return statuses
    .filter(isWanted)
    .flatMap(({ id, registered }) => listed(thread, id, registered ? revision : 0, () => thread.ask("modelsOf", id)));
}

function withoutEmptyHeaders(auth: ModelAuth | undefined): ModelAuth | undefined {
  if (auth && Object.keys(auth.headers ?? {}).length === 0) delete auth.headers;
  return auth;
}

async function refresh(thread: Thread, { providers, force, signal, allowNetwork }: ModelsRefreshOptions = {}) {
  const options = { allowNetwork: allowNetwork ?? process.env.PI_OFFLINE === undefined, force, signal };
  const chosen = [...thread.models.providers.values()].filter(({ name }) => providers?.includes(name) ?? true);
  const errors = new Map<string, Error>();
  const note = (name: string) => (error: unknown) =>
    errors.set(name, error instanceof Error ? error : new Error(messageOf(error)));
  await Promise.all(chosen.map((it) => refreshProvider(it, options).catch(note(it.name))));
  return { aborted: signal?.aborted ?? false, errors };
}

/** Pi's calls to models of these types never reject. */
function refusal<Api>(type: ModelType, { api, provider, id }: { api: Api; provider: string; id: string }) {
  const errorMessage = unsupported(`${type} models, such as ${provider}/${id}`).message;
  return { api, provider, model: id, stopReason: "error" as const, errorMessage, timestamp: Date.now() };
}
