// The MCP servers that extensions register. Pier keeps the list, for an extension that connects to them.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { hasHandlers, observe } from "./events/hook.ts";
import type { Extension } from "./extension.ts";
import type { Thread } from "./thread.ts";

type Server = ReturnType<ExtensionAPI["getMcpServers"]>[number];

export class McpServers {
  readonly #thread: Thread;
  readonly #servers = new Map<string, Server>();

  constructor(thread: Thread) {
    this.#thread = thread;
  }

  list(): Server[] {
    return [...this.#servers.values()].map((server) => structuredClone(server));
  }

  register(extension: Extension, name: string, given: Server["config"]): void {
    const config = this.#thread.platform.library("pier:pi-internals").validateMcpServerConfig(name, given);
    if (typeof config === "string") throw new Error(`The MCP server "${name}" is not valid: ${config}`);
    const owner = this.#servers.get(name)?.extensionPath;
    if (owner && owner !== extension.file) throw new Error(`The MCP server "${name}" belongs to ${owner}`);
    const server = { name, config: structuredClone(config), extensionPath: extension.file };
    extension.publish(() => {
      this.#servers.set(name, server);
      if (this.#thread.started) this.#changed([server]);
    });
  }

  unregister(extension: Extension, name: string): void {
    extension.publish(() => {
      const removed = this.#servers.get(name)?.extensionPath === extension.file && this.#servers.delete(name);
      if (removed && this.#thread.started) this.#changed([]);
    });
  }

  reportUnconnected(servers: Iterable<Server> = this.#servers.values()): void {
    if (hasHandlers(this.#thread, "mcp_servers_change")) return;
    for (const { name, extensionPath } of servers) {
      const problem = `The MCP server "${name}" is not connected: Pier has no MCP client, and no extension is one`;
      this.#thread.report(extensionPath, "register_mcp_server", problem);
    }
  }

  #changed(added: Server[]): void {
    this.reportUnconnected(added);
    observe(this.#thread, { type: "mcp_servers_change", servers: this.list() });
  }
}
