// `ctx.modelRegistry`. A provider's models cross the pipe when they are first listed, and again only if they change.

import type { AnyModel, ModelAuth, ModelsRefreshOptions, ModelType, Provider } from "@earendil-works/pi-ai";
import type { ModelRegistry } from "@earendil-works/pi-coding-agent";
import { messageOf, unsupported } from "../errors.ts";
import type { Thread } from "../thread.ts";
import { callModel } from "./calls.ts";
import { definitionOf } from "./definitions.ts";
import { oauthOf } from "./login.ts";
import { modelsOf, refreshProvider, registerProvider, unregisterProvider } from "./providers.ts";
import type { ChatModel } from "./state.ts";
import { registerVirtualModel, unregisterVirtualModel } from "./virtual.ts";

type Members = Pick<ModelRegistry, keyof ModelRegistry>;

interface Status {
  id: string;
  configured: boolean;
  source: ReturnType<Members["getProviderAuthStatus"]>["source"] | null;
  usesOauth: boolean;
  /** Whether an extension has a part in it. */
  registered: boolean;
}

export function createRegistry(thread: Thread): ModelRegistry {
  const status = (provider: string) => thread.ask<Status | undefined>("providerStatus", String(provider));
  const registration = (provider: string) => thread.models.providers.get(provider);
  // The registry is shared, so what is registered through it is charged to the first extension.
  const owner = () => {
    if (!thread.active[0]) throw new Error("The registry cannot be changed while the first extension loads");
    return thread.active[0];
  };
  const find = (provider: string, id: string) =>
    thread.ask<ChatModel | undefined>("findModel", [String(provider), String(id)]);
  const ofType = (type: ModelType, provider?: string): AnyModel[] => {
    const isWanted = (id: string) => provider === undefined || id === provider;
    if (type === "chat") return chatModels(thread, ({ id }) => isWanted(id));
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
    getAll: () => chatModels(thread, () => true),
    getAvailable: () => chatModels(thread, ({ configured }) => configured),
    find,
    findOfType,
    getModelOfType: findOfType,
    getModelsOfType: (type, provider) => ofType(type, provider) as never,
    async getAvailableOfType(type, provider) {
      const configured = new Set(providers(thread)[1].flatMap((it) => (it.configured ? it.id : [])));
      return ofType(type, provider).filter((model) => configured.has(model.provider)) as never;
    },

    hasConfiguredAuth: (model) => status(model.provider)?.configured ?? false,
    isUsingOAuth: (model) => status(model.provider)?.usesOauth ?? false,
    getProviderAuthStatus(provider) {
      const { configured = false, source } = status(provider) ?? {};
      return source ? { configured, source } : { configured };
    },
    async getApiKeyAndHeaders(model) {
      try {
        return { ok: true, ...(await authOf(definitionOf(model))) };
      } catch (error) {
        return { ok: false, error: messageOf(error) };
      }
    },
    getProviderAuth: (provider) => authOf({ provider }).then((auth) => auth && { auth }),
    getApiKeyForProvider: (provider) =>
      authOf({ provider }).then(
        (auth) => auth?.apiKey,
        () => undefined,
      ),

    stream: (model, context, options) => callModel(thread, { simple: false }, model, context, options as never),
    streamSimple: (model, context, options) => callModel(thread, { simple: true }, model, context, options),
    complete: (model, context, options) => registry.stream(model, context, options).result(),
    classify: async (model) => ({ ...refusal("classifier", model), answers: {} }),
    generateImages: async (model) => ({ ...refusal("image", model), output: [] }),

    getProviderDisplayName(provider) {
      const { native, config } = registration(provider) ?? {};
      return native?.name ?? config?.name ?? config?.oauth?.name ?? provider;
    },
    getProvider(id) {
      const own = registration(id);
      if (own?.native || !status(id)) return own?.native;
      const apiKey = { name: "API key", resolve: () => registry.getProviderAuth(id) };
      return {
        id,
        name: registry.getProviderDisplayName(id),
        baseUrl: own?.config.baseUrl,
        auth: { apiKey, oauth: own && oauthOf(own) },
        getModels: () => ofType("chat", id) as ChatModel[],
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
  return registry as ModelRegistry;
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
