// Pi's `ModelRuntime` over the providers of `catalog.ts`. It reads none of Pi's files and fetches no catalog.

import { InMemoryCredentialStore, type Provider } from "@earendil-works/pi-ai";
import { builtinProviders } from "@earendil-works/pi-ai/providers/all";
import { ModelConfig } from "@earendil-works/pi-coding-agent/dist/core/model-config.js";
import {
  type CreateModelRuntimeOptions,
  ModelRuntime as PiModelRuntime,
} from "@earendil-works/pi-coding-agent/dist/core/model-runtime.js";
import { InMemoryCodingAgentModelsStore } from "@earendil-works/pi-coding-agent/dist/core/models-store.js";
import { RuntimeCredentials } from "@earendil-works/pi-coding-agent/dist/core/runtime-credentials.js";

async function create(options: CreateModelRuntimeOptions = {}): Promise<PiModelRuntime> {
  const credentials = new RuntimeCredentials(options.credentials ?? new InMemoryCredentialStore());
  const store = options.modelsStore ?? new InMemoryCodingAgentModelsStore();
  const providers: Provider[] = builtinProviders();
  const config = await ModelConfig.load(undefined);
  // The constructor is private.
  const runtime = Reflect.construct(PiModelRuntime, [credentials, config, undefined, store, providers, false]);
  if (options.refreshOnCreate !== false) await runtime.refresh({ allowNetwork: false, signal: options.signal });
  return runtime;
}

export const ModelRuntime = Object.assign(PiModelRuntime, { create });
