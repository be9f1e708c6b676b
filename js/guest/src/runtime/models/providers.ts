// Registering providers, and keeping the host's copy of each current.

import type { AnyModel, Credential, ModelsStoreEntry, Provider, RefreshModelsContext } from "@earendil-works/pi-ai";
import type { ProviderConfig } from "@earendil-works/pi-coding-agent";
import type { Extension } from "../extension.ts";
import { isObject } from "../json.ts";
import { encode } from "../peer.ts";
import type { Thread } from "../thread.ts";
import { definitionOf, isChat, presentHeaders } from "./definitions.ts";
import { hasKey } from "./login.ts";
import type { ChatModel, Registration, Status } from "./state.ts";

export function registerProvider(extension: Extension, provider: string | Provider, config?: ProviderConfig): void {
  const { thread } = extension;
  const native = typeof provider === "string" ? undefined : provider;
  const name = native ? native.id : provider;
  if (typeof name !== "string" || !name.trim()) throw new Error("A provider needs a name");
  if (!native && !isObject(config)) throw new Error(`Provider "${name}" needs a config`);
  if (config?.streamSimple && !config.api) throw new Error(`Provider "${name}" needs an "api" for its streamSimple`);
  const given = Object.entries(native ? {} : (config ?? {})).filter(([, value]) => value !== undefined);
  thread.ask("mayRegister");
  extension.publish(() => {
    const config = { ...(native ? {} : thread.models.providers.get(name)?.config), ...Object.fromEntries(given) };
    const registration: Registration = { name, extension, config, native };
    announce(registration);
    thread.models.providers.set(name, registration);
    if (!isDynamic(registration)) return;
    // Many providers go online whatever they are told. As in Pi, one that fails keeps the models that it had.
    const refresh = refreshProvider(registration, { allowNetwork: false })
      .catch(() => {})
      .finally(() => thread.models.refreshes.delete(refresh));
    thread.models.refreshes.add(refresh);
  });
}

export function unregisterProvider(extension: Extension, name: string): void {
  extension.publish(() => {
    if (extension.thread.models.providers.delete(name)) extension.thread.ask("removeProvider", name);
  });
}

export function registered(thread: Thread, name: string): Registration {
  const registration = thread.models.providers.get(name);
  if (!registration) throw new Error(`Provider "${name}" is no longer registered`);
  return registration;
}

/** The host can call a provider that has no key. To Pi's extensions, one of theirs is then not configured. */
export function isConfigured(thread: Thread, status: Status | undefined): boolean {
  if (!status?.configured) return false;
  const own = thread.models.providers.get(status.id);
  if (status.source || !own || own.native || own.config.apiKey !== undefined) return true;
  return thread.ask<ChatModel | undefined>("model")?.provider === status.id;
}

export const statusOf = (thread: Thread, provider: string) =>
  thread.ask<Status | undefined>("providerStatus", String(provider));

function isDynamic({ native, config }: Registration): boolean {
  return Boolean(native ?? config.refreshModels ?? config.oauth?.modifyModels);
}

interface RefreshOptions {
  allowNetwork: boolean;
  force?: boolean;
  signal?: AbortSignal;
  /** A login that is not stored yet. */
  credential?: Credential;
}

/** Has a provider work out whatever depends on its login or on a server. */
export async function refreshProvider(registration: Registration, options: RefreshOptions): Promise<void> {
  const { name, config, native, extension } = registration;
  const { thread, realm } = extension;
  if (!isDynamic(registration)) return;
  const [login, stored] = await thread.request<[Credential | null, ModelsStoreEntry | null]>("storedState", name);
  const isCurrent = () => thread.models.providers.get(name) === registration;
  const signal = options.signal ?? new AbortController().signal;
  const credential = options.credential ?? login ?? undefined;
  registration.credential = credential;
  registration.hasKey = native && (await realm.run(() => hasKey(native, credential, signal)));

  const publish: RefreshModelsContext["publish"] = async ({ persist, update }) => {
    if (!isCurrent() || signal.aborted) return false;
    if (persist !== undefined) await thread.request("storeModels", [name, persist]);
    update?.();
    return true;
  };
  const baseUrl = native?.baseUrl ?? config.baseUrl;
  const context = { credential, stored: stored ?? undefined, publish, signal, baseUrl, allowNetwork: false };
  // As in Pi, a provider first restores what it has kept, and goes online only if it has a key.
  const mayGoOnline = options.allowNetwork && (credential || registration.hasKey);
  try {
    for (const phase of mayGoOnline ? [context, { ...context, allowNetwork: true, force: options.force }] : [context]) {
      const models = await realm.run(() => (native ? native.refreshModels?.(phase) : config.refreshModels?.(phase)));
      if (!native && models) registration.refreshed = models;
    }
  } finally {
    if (isCurrent()) announce(registration);
  }
}

/** Those of every type, or `undefined` if the provider keeps the models that it had. */
export function modelsOf({ name, config, native, refreshed }: Registration): readonly AnyModel[] | undefined {
  if (native) return native.getAllModels?.() ?? native.getModels();
  return (refreshed ?? config.models)?.map(
    (model) =>
      ({
        ...model,
        provider: name,
        api: model.api ?? (isChat(model) ? config.api : undefined),
        baseUrl: model.baseUrl ?? config.baseUrl,
      }) as AnyModel,
  );
}

function chatModelsOf(registration: Registration): readonly ChatModel[] | undefined {
  const { name, config, native, credential, extension } = registration;
  const models = modelsOf(registration)?.filter(isChat) as ChatModel[] | undefined;
  if (native?.filterModels) return native.filterModels(models ?? [], credential);
  if (!config.oauth?.modifyModels || credential?.type !== "oauth") return models;
  const builtIn = () => extension.thread.ask<ChatModel[]>("builtInModels", [name, null]);
  const unmodified = models ?? builtIn().map((model) => ({ ...model, baseUrl: config.baseUrl ?? model.baseUrl }));
  return config.oauth.modifyModels(unmodified, credential);
}

/** Those that the host speaks. */
let wireApis: string[] | undefined;

/** Throws if the host refuses the provider. */
function announce(registration: Registration): void {
  const { name, extension, config, native } = registration;
  const models = extension.realm.run(() => chatModelsOf(registration));
  wireApis ??= extension.thread.ask<string[]>("wireApis");
  // An API that the host lacks may be one that an extension has given to `registerApiProvider`.
  const isOwn = (api?: string) => api && (native || !wireApis?.includes(api));
  const ownApis = [config.api, ...(models ?? []).map(({ api }) => api)].filter(isOwn);
  const streamApis = [...new Set(config.streamSimple ? [config.api, ...ownApis] : ownApis)];
  const settings = {
    baseUrl: (native?.baseUrl ?? config.baseUrl) || undefined,
    api: config.api,
    apiKey: keyOf(registration),
    authHeader: config.authHeader,
    headers: presentHeaders(config.headers),
    models: models?.map(definitionOf),
    defaultModel: defaultModelOf(registration),
    streamApis: streamApis.length > 0 ? streamApis : undefined,
    hasLogin: (native ? native.auth.oauth : config.oauth) && true,
    resolvesKey: native?.auth.apiKey && Boolean(registration.hasKey),
  };
  extension.thread.ask("provider", {
    extension: extension.file,
    name,
    config: JSON.parse(encode(settings)),
    streams: streamApis.length > 0,
    authenticates: Boolean(native ?? config.oauth),
  });
}

/** The host has Pier's variables, and not those that an extension has set in its thread. */
function keyOf({ config: { apiKey }, extension }: Registration): string | undefined {
  const name = typeof apiKey === "string" ? apiKey.match(/^\$\{?(\w+)\}?$/)?.[1] : undefined;
  const value = name && extension.realm.run(() => process.env[name]);
  if (!value || extension.thread.ask("isHostsVariable", [name, value])) return apiKey;
  return value.replace(/\$|^!/g, "$$$&");
}

function defaultModelOf({ config, native, extension }: Registration): string | undefined {
  try {
    return extension.realm.run(() => (native ?? config).getDefaultModelId?.());
  } catch (error) {
    extension.report("getDefaultModelId", error);
    return undefined;
  }
}
