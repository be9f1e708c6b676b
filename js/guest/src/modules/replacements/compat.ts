// pi-ai's global functions, which belong to a thread here.

import { currentThread } from "pier:linker";
import { normalizeContext } from "@earendil-works/pi-ai";
import type * as Compat from "@earendil-works/pi-ai/compat";
import { getApiProvider, registerBuiltInApiProviders } from "@earendil-works/pi-ai/compat";
import * as host from "../../runtime/models/library.ts";

/** A map of which each thread has its own, since what an extension registers must not outlive its thread. */
function mapOfThread(fill?: () => void): Map<string, unknown> {
  const maps = new WeakMap<object, Map<string, unknown>>();
  return new Proxy(new Map(), {
    get(_, method) {
      const thread = currentThread();
      if (!maps.has(thread)) {
        maps.set(thread, new Map());
        fill?.();
      }
      const map = maps.get(thread) as Map<string, unknown>;
      return Reflect.get(map, method).bind(map);
    },
  });
}

export const apiProviderRegistry = mapOfThread(registerBuiltInApiProviders);
export const builtinApiProviderInstances = mapOfThread();

/** What an extension gave to `registerApiProvider`, if anything. */
function registered(api: string) {
  const provider = getApiProvider(api);
  return provider === builtinApiProviderInstances.get(api) ? undefined : provider;
}

export const stream: typeof Compat.stream = (model, context, options) =>
  registered(model.api)?.stream(model, normalizeContext(context), options) ??
  host.stream(currentThread(), model, context, options);

export const streamSimple: typeof Compat.streamSimple = (model, context, options) =>
  registered(model.api)?.streamSimple(model, normalizeContext(context), options) ??
  host.streamSimple(currentThread(), model, context, options);
