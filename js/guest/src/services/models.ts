// pi-ai's model catalog, over a thread's registry.

import type { AnyModel, ModelType, Provider } from "@earendil-works/pi-ai";
import { unsupported, unsupportedMethods } from "../runtime/errors.ts";
import type { Extension } from "../runtime/extension.ts";
import { modelRegistry } from "../runtime/models/library.ts";
import { registerProvider, unregisterProvider } from "../runtime/models/providers.ts";
import type { Thread } from "../runtime/thread.ts";
import type { Models } from "./types.ts";

const MODEL_TYPES: ModelType[] = ["chat", "image", "classifier"];
const LACKING = ["clearProviders", "login", "logout", "streamDeferred", "fetchDeferred", "cancelDeferred"];

/** A plugin's providers, which each of its threads registers. */
export class Providers {
  readonly byId = new Map<string, Provider>();
  readonly #members: () => Iterable<Extension>;

  constructor(members: () => Iterable<Extension>) {
    this.#members = members;
  }

  registerIn(member: Extension): void {
    for (const provider of this.byId.values()) registerProvider(member, provider);
  }

  set(provider: Provider): void {
    if (typeof provider?.id !== "string" || typeof provider.getModels !== "function" || !provider.auth) {
      throw new TypeError("models.setProvider() needs a pi-ai provider, with an id, auth and getModels()");
    }
    for (const member of this.#members()) registerProvider(member, provider);
    this.byId.set(provider.id, provider);
  }

  delete(id: string): void {
    if (!this.byId.delete(id)) throw unsupported(`deleting the provider "${id}", which this plugin did not set`);
    for (const member of this.#members()) unregisterProvider(member, id);
  }
}

export function createModels(own: Providers, thread: () => Thread): Models {
  const registry = () => modelRegistry(thread());
  // A factory can read its own providers back, although no thread has them yet.
  const providerIds = () => {
    const [, known] = thread().ask<[number, { id: string }[]]>("providers");
    return [...new Set([...known.map(({ id }) => id), ...own.byId.keys()])];
  };
  const ofType = (type: ModelType, id?: string): readonly AnyModel[] => {
    if (id === undefined) return providerIds().flatMap((each) => ofType(type, each));
    const provider = own.byId.get(id);
    if (!provider) return registry().getModelsOfType(type, id);
    return (provider.getAllModels?.() ?? provider.getModels()).filter((model) => (model.type ?? "chat") === type);
  };
  const models: Models = {
    setProvider: (provider) => own.set(provider),
    deleteProvider: (id) => own.delete(id),
    getProviders: () => providerIds().flatMap((id) => models.getProvider(id) ?? []),
    getProvider: (id) => own.byId.get(id) ?? registry().getProvider(id),
    getModels: (provider) => models.getModelsOfType("chat", provider),
    getModel: (provider, id) => models.getModelOfType("chat", provider, id),
    getModelsOfType: (type, provider) => ofType(type, provider) as never,
    getModelOfType: (type, provider, id) => ofType(type, provider).find((model) => model.id === id) as never,
    getAllModels: (provider) => MODEL_TYPES.flatMap((type) => ofType(type, provider)),
    getAvailable: (provider) => models.getAvailableOfType("chat", provider),
    getAvailableOfType: (type, provider) => registry().getAvailableOfType(type, provider),
    getAllAvailable: async (provider) =>
      (await Promise.all(MODEL_TYPES.map((type) => models.getAvailableOfType(type, provider)))).flat(),
    refresh: (options) => registry().refresh(options),
    async checkAuth(provider) {
      const status = thread().ask<{ configured: boolean; usesOauth: boolean } | undefined>("providerStatus", provider);
      return status?.configured ? { type: status.usesOauth ? "oauth" : "api_key" } : undefined;
    },
    getAuth: (target) => registry().getProviderAuth(typeof target === "string" ? target : target.provider),
    stream: (model, context, options) => registry().stream(model, context, options),
    streamSimple: (model, context, options) => registry().streamSimple(model, context, options),
    complete: async (model, context, options) => models.stream(model, context, options).result(),
    completeSimple: async (model, context, options) => models.streamSimple(model, context, options).result(),
    generateImages: (model, context, options) => registry().generateImages(model, context, options),
    classify: (model, context, options) => registry().classify(model, context, options),
  };
  return Object.assign(models, unsupportedMethods("models", LACKING));
}
