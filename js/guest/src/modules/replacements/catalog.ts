// The host has the catalog of models and their credentials.

import { currentThread } from "pier:linker";
import type { Provider, StreamOptions } from "@earendil-works/pi-ai";
import * as host from "../../runtime/models/library.ts";

export const getBuiltinModel = (provider: string, id: string) => host.getModel(currentThread(), provider, id);
export const getBuiltinModels = (provider: string) => host.getModels(currentThread(), provider);
export const getBuiltinProviders = () => host.getProviders(currentThread());
export const getEnvApiKey = (provider: string) => host.getEnvApiKey(currentThread(), provider);

/** All the providers that the thread knows. Their keys stay with the host, which adds them to each request. */
export function builtinProviders(): Provider[] {
  const thread = currentThread();
  const registry = host.modelRegistry(thread);
  const configured = new Set(registry.getAvailable().map(({ provider }) => provider));
  const models = registry.getAll();
  return [...new Set(models.map(({ provider }) => provider))].map((id) => ({
    id,
    name: registry.getProviderDisplayName(id),
    auth: {
      apiKey: {
        name: `${id} API key`,
        resolve: async ({ credential }) => {
          if (credential?.key) return { auth: { apiKey: credential.key } };
          return configured.has(id) ? { auth: {}, source: "Pier" } : undefined;
        },
      },
    },
    getModels: () => models.filter(({ provider }) => provider === id),
    stream: (model, context, options) => host.stream(thread, model, context, options as StreamOptions),
    streamSimple: (model, context, options) => host.streamSimple(thread, model, context, options),
  }));
}
