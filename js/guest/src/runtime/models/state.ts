import type { Api, Credential, Model, Provider, SimpleStreamOptions } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ModelRegistry, ProviderConfig } from "@earendil-works/pi-coding-agent";
import type { Extension } from "../extension.ts";

export type ChatModel = Model<Api>;
export type VirtualDefinition = Parameters<ExtensionAPI["registerVirtualModel"]>[0];

/** All that is registered under one name: a native provider, or else the sum of the configs. */
export interface Registration {
  name: string;
  /** The last to register it. */
  extension: Extension;
  config: ProviderConfig;
  native?: Provider;
  /** What `refreshModels` last gave. */
  refreshed?: ProviderConfig["models"];
  /** As of the last refresh. */
  credential?: Credential;
  /** Whether a native provider found its key, as of the last refresh. */
  hasKey?: boolean;
}

/** What the host knows of a provider. */
export interface Status {
  id: string;
  /** It has its key, or needs none. */
  configured: boolean;
  source: ReturnType<ModelRegistry["getProviderAuthStatus"]>["source"] | null;
  usesOauth: boolean;
  /** Whether an extension has a part in it. */
  registered: boolean;
}

/** A request that one of the thread's providers is answering. */
export interface Serving {
  /** Its number in the run. */
  request: number;
  provider: string;
  signal: AbortSignal;
  /** The system message of its context. */
  head: unknown;
}

/** What a thread's extensions have registered, and their calls under way. It is made anew when they load afresh. */
export class ThreadModels {
  readonly providers = new Map<string, Registration>();
  /** By `provider/id`. */
  virtuals = new Map<string, { extension: Extension; definition: VirtualDefinition; model: ChatModel }>();
  readonly serving = new Set<Serving>();
  /** The options of the extensions' own calls, by the calls' names. */
  readonly calls = new Map<string, SimpleStreamOptions>();
  /** Lists of models that have crossed the pipe, each with the revision that it is good for. */
  readonly lists = new Map<string, { revision: number; models: ChatModel[] }>();
  /** Stands for a provider callback that no extension listens to. */
  readonly unheard = () => undefined;
  readonly refreshes = new Set<Promise<unknown>>();
  registry?: ModelRegistry;

  /** Waits for the providers that are working out their models. */
  settled(): Promise<unknown> {
    return Promise.all(this.refreshes);
  }
}
