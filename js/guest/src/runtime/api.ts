// Pi's `ExtensionAPI`: the argument of an extension's factory.

import type { ExtensionAPI, ProviderConfig, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { unsupported, unsupportedMethods } from "./errors.ts";
import { FIRED, NOT_FIRED } from "./events/names.ts";
import type { Extension, Listener } from "./extension.ts";
import { registerProvider, unregisterProvider } from "./providers.ts";
import { allTools, registerTool } from "./tools.ts";

const ignore = () => {};

/** Nothing is drawn, as in Pi's print mode. */
const TERMINAL_ONLY = {
  registerShortcut: ignore,
  registerMessageRenderer: ignore,
  registerEntryRenderer: ignore,
  registerToolRenderer: ignore,
  registerMarkdownTransformer: ignore,
};

const UNSUPPORTED = unsupportedMethods("pi", [
  "appendEntry",
  "appendUsage",
  "exec",
  "getCommands",
  "getFlag",
  "getMcpServers",
  "getPendingNamespaces",
  "getSessionName",
  "getSettings",
  "registerCommand",
  "registerFlag",
  "registerMcpServer",
  "registerPendingNamespace",
  "registerVirtualModel",
  "sendMessage",
  "sendUserMessage",
  "setActiveTools",
  "setLabel",
  "setModel",
  "setSessionName",
  "setThinkingLevel",
  "unregisterMcpServer",
  "unregisterVirtualModel",
]);

export function createApi(extension: Extension): ExtensionAPI {
  const open = (): Extension => {
    if (extension.state === "closed") throw new Error(`The extension ${extension.file} is no longer loaded`);
    return extension;
  };
  const threadFor = (method: string) => {
    if (extension.state === "loading") throw new Error(`pi.${method}() cannot be called while extensions load`);
    return open().thread;
  };
  return {
    ...UNSUPPORTED,
    ...TERMINAL_ONLY,
    on: (event: string, handler: unknown) => subscribe(open(), event, handler as Listener),
    registerTool: (tool) => registerTool(open(), tool as unknown as ToolDefinition),
    registerProvider(name: unknown, config?: ProviderConfig) {
      if (typeof name !== "string") throw unsupported("pi.registerProvider(provider); pass a name and a config");
      registerProvider(open(), name, config);
    },
    unregisterProvider: (name) => unregisterProvider(open(), name),
    getActiveTools: () => threadFor("getActiveTools").ask("activeTools"),
    getAllTools: () => allTools(threadFor("getAllTools")),
    getThinkingLevel: () => threadFor("getThinkingLevel").ask("thinkingLevel"),
    events: {
      on: (channel, handler) => open().channels.add(channel, handler),
      emit: (channel, data) => emit(open(), channel, data),
    },
  };
}

function subscribe(extension: Extension, event: string, handler: Listener): () => void {
  if (NOT_FIRED.includes(event)) throw unsupported(`the "${event}" event`);
  const { thread } = extension;
  const announce = () => {
    const subscribers = thread.active.filter((other) => other.hooks.get(event).length > 0);
    if (FIRED.includes(event)) thread.tell("subscribers", { event, extensions: subscribers.map(({ file }) => file) });
  };
  const remove = extension.hooks.add(event, handler);
  extension.publish(announce);
  return () => {
    remove();
    extension.publish(announce);
  };
}

function emit(sender: Extension, channel: string, data: unknown): void {
  const deliver = async (receiver: Extension, listener: Listener) => {
    try {
      await receiver.realm.run(() => listener(data));
    } catch (error) {
      receiver.report(`events:${channel}`, error);
    }
  };
  for (const receiver of sender.thread.extensions) {
    for (const { listener } of receiver.channels.get(channel)) deliver(receiver, listener);
  }
}
