// The part of Pi's API that a `read-only` plugin has. The host enforces it; this gives the plugin a clear error.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Extension } from "./extension.ts";

export function refusal(what: string, code = "extension_api_unsupported"): Error {
  return Object.assign(new Error(`${code}: ${what} is not available to a read-only plugin`), { code });
}

export function restrictApi(api: ExtensionAPI, extension: Extension): ExtensionAPI {
  const refuse = (name: string) => () => {
    throw refusal(`pi.${name}()`);
  };
  const { events, getActiveTools, getAllTools, getThinkingLevel, registerFlag, getFlag } = api;
  return {
    ...(Object.fromEntries(Object.keys(api).map((name) => [name, refuse(name)])) as unknown as ExtensionAPI),
    ...{ events, getActiveTools, getAllTools, getThinkingLevel, registerFlag, getFlag },
    on(event: string, handler: unknown) {
      if (!extension.thread.info.allowedEvents?.includes(event))
        throw refusal(`the "${event}" event`, "extension_event_unsupported");
      return api.on(event as never, handler as never);
    },
    registerTool(tool) {
      if (extension.state !== "loading") throw refusal("pi.registerTool() outside the factory");
      api.registerTool(tool);
    },
  };
}

/** The members are not enumerable, so that the context can still be spread. */
export function restrictContext(context: ExtensionContext): ExtensionContext {
  for (const name of ["sessionManager", "modelRegistry", "hasPendingMessages", "abort", "compact", "shutdown"]) {
    const get = () => {
      throw refusal(`ctx.${name}`);
    };
    Object.defineProperty(context, name, { get, enumerable: false });
  }
  return context;
}
