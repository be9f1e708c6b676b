// Pi's `ExtensionAPI`: the argument of an extension's factory.

import type { ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { emit } from "./bus.ts";
import { registerCommand } from "./commands.ts";
import { setSessionName } from "./events/early.ts";
import { subscribe } from "./events/hook.ts";
import type { Extension, Listener } from "./extension.ts";
import { registerFlag } from "./flags.ts";
import { allTools } from "./loadout.ts";
import { modelApi } from "./models/index.ts";
import { sendMessage, sendUserMessage } from "./session/messages.ts";
import { usageEntry } from "./session/mirror.ts";
import { registerTool } from "./tools.ts";

const ignore = () => {};

/** Nothing is drawn, as in Pi's print mode. */
const TERMINAL_ONLY = {
  registerShortcut: ignore,
  registerMessageRenderer: ignore,
  registerEntryRenderer: ignore,
  registerToolRenderer: ignore,
  registerMarkdownTransformer: ignore,
};

export function createApi(extension: Extension): ExtensionAPI {
  const { thread } = extension;
  const session = () => extension.liveThread.session;
  return {
    ...TERMINAL_ONLY,
    ...modelApi(extension),
    on: (event: string, handler: unknown) => subscribe(extension.open(), event, handler as Listener),
    events: {
      on: (channel, handler) => extension.open().channels.add(channel, handler),
      emit: (channel, data) => emit(extension.open(), channel, data),
    },

    registerTool: (tool) => registerTool(extension.open(), tool as unknown as ToolDefinition),
    getActiveTools: () => extension.liveThread.ask("activeTools"),
    setActiveTools(names) {
      const valid = [...names].filter((name) => typeof name === "string");
      extension.liveThread.ask("setActiveTools", valid);
    },
    getAllTools: () => allTools(extension.liveThread),
    registerPendingNamespace(namespace, ready) {
      const pending = extension.open().thread.pendingNamespaces;
      const entry = { namespace, ready: ready.then(ignore) };
      const end = () => pending.get(namespace.name) === entry && pending.delete(namespace.name);
      pending.set(namespace.name, entry);
      entry.ready.then(end, end);
    },
    getPendingNamespaces: () => [...thread.pendingNamespaces.values()],

    registerCommand: (name, options) => registerCommand(extension.open(), name, options),
    getCommands: () => extension.liveThread.ask("allCommands"),
    registerFlag: (name, options) => registerFlag(extension.open(), name, options),
    getFlag: (name) => extension.open().flags.get(name),
    getSettings: () => extension.liveThread.ask("settings"),

    sendMessage: (message, options) => void sendMessage(extension.liveThread, message, options),
    sendUserMessage: (content, options) => sendUserMessage(extension.liveThread, content, options),
    appendEntry: (customType, data) => void session().appendCustom("append", customType, data),
    appendUsage: (record) => void extension.liveThread.ask("append", usageEntry(record)),
    setSessionName: (name) => setSessionName(extension.liveThread, name),
    getSessionName: () => session().getSessionName(),
    setLabel: (entryId, label) => void session().appendLabelChange(entryId, label),

    exec(command, args, options) {
      const { execCommand } = extension.open().thread.platform.library("pier:pi-internals");
      return execCommand(command, args, options?.cwd ?? thread.info.cwd, options);
    },

    registerMcpServer: (name, config) => thread.mcpServers.register(extension.open(), name, config),
    unregisterMcpServer: (name) => thread.mcpServers.unregister(extension.open(), name),
    getMcpServers: () => thread.mcpServers.list(),
  };
}
