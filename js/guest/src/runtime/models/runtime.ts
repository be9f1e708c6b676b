// `modelRegistry.runtime`, which Pi's types make private. Extensions reach for it to call a model, or to hand it to
// `createAgentSession`. It has no `credentials`: the host keeps the logins.

import type { AnyModel } from "@earendil-works/pi-ai";
import type { ModelRegistry, ModelRuntime } from "@earendil-works/pi-coding-agent";
import { unsupportedMethods } from "../errors.ts";
import type { ChatModel } from "./state.ts";

type Registry = Pick<ModelRegistry, keyof ModelRegistry>;

const SAME_AS_THE_REGISTRY = [
  ...["refresh", "getError", "getProvider", "getProviderAuthStatus", "stream", "streamSimple", "complete"],
  ...["classify", "generateImages", "getModelsOfType", "getModelOfType", "getAvailableOfType"],
  ...["registerProvider", "unregisterProvider", "registerVirtualModel", "unregisterVirtualModel"],
  ...["getRegisteredProviderConfig", "getRegisteredNativeProvider", "getRegisteredProviderIds"],
] as (keyof Registry)[];

const UNSUPPORTED = ["login", "logout", "listCredentials", "setRuntimeApiKey", "removeRuntimeApiKey", "resolveModel"];

export function createRuntime(registry: Registry, providerIds: () => string[]): object {
  const of = (provider: string | undefined, models: ChatModel[]) =>
    models.filter((model) => provider === undefined || model.provider === provider);
  const hasConfiguredAuth = (provider: string) => registry.hasConfiguredAuth({ provider } as ChatModel);
  const isUsingOAuth = (provider: string) => registry.isUsingOAuth({ provider } as ChatModel);
  const own = {
    getProviders: () => providerIds().flatMap((id) => registry.getProvider(id) ?? []),
    getModel: registry.find,
    getPhysicalModel: registry.find,
    getModels: (provider) => of(provider, registry.getAll()),
    getAvailable: async (provider) => of(provider, registry.getAvailable()),
    getAvailableSnapshot: registry.getAvailable,
    hasConfiguredAuth,
    isUsingOAuth,
    checkAuth: async (provider) =>
      hasConfiguredAuth(provider) ? { type: isUsingOAuth(provider) ? "oauth" : "api_key" } : undefined,
    async getAuth(target: string | AnyModel) {
      if (typeof target === "string") return registry.getProviderAuth(target);
      if (!hasConfiguredAuth(target.provider)) return undefined;
      const found = await registry.getApiKeyAndHeaders(target as ChatModel);
      if (!found.ok) throw new Error(found.error);
      return { auth: { apiKey: found.apiKey, headers: found.headers, baseUrl: found.baseUrl } };
    },
    completeSimple: (model, context, options) => registry.streamSimple(model, context, options).result(),
    registerNativeProvider: (provider) => registry.registerProvider(provider),
  } satisfies Partial<ModelRuntime>;
  return {
    ...unsupportedMethods("modelRegistry.runtime", UNSUPPORTED),
    ...Object.fromEntries(SAME_AS_THE_REGISTRY.map((name) => [name, registry[name]])),
    ...own,
  };
}
