// The MCP servers that extensions register. The host connects them, unless an extension handles
// `mcp_servers_change`, which marks it as their client.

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
      if (this.#thread.started) this.#changed();
    });
  }

  unregister(extension: Extension, name: string): void {
    extension.publish(() => {
      const removed = this.#servers.get(name)?.extensionPath === extension.file && this.#servers.delete(name);
      if (removed && this.#thread.started) this.#changed();
    });
  }

  start(): void {
    if (this.#servers.size > 0) this.#tellHost();
  }

  #tellHost(): void {
    this.#thread.tell("mcpServers", hasHandlers(this.#thread, "mcp_servers_change") ? [] : this.list());
  }

  #changed(): void {
    this.#tellHost();
    observe(this.#thread, { type: "mcp_servers_change", servers: this.list() });
  }
}
