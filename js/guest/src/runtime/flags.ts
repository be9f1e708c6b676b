import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Extension } from "./extension.ts";

type FlagOptions = Parameters<ExtensionAPI["registerFlag"]>[1];

/** As in Pi, a factory reads a flag's default. The user's value applies once the factory has returned. */
export function registerFlag(extension: Extension, name: string, { type, default: fallback }: FlagOptions): void {
  if (fallback !== undefined && typeof fallback !== type) {
    throw new Error(`Invalid default for flag "${name}": expected ${type}, got ${typeof fallback}`);
  }
  const { thread } = extension;
  const given = Object.hasOwn(thread.info.flags, name) ? thread.info.flags[name] : undefined;
  extension.flags.set(name, fallback);
  extension.publish(() => {
    if (given !== undefined) extension.flags.set(name, type === "boolean" ? given !== "false" : given);
    thread.tell("flag", [name, type === "string"]);
  });
}
