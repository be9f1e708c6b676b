// What every load needs to know of service plugins. The rest is in `../services`, and is evaluated on first use.

import type { Service } from "../services/service.ts";
import type { Extension } from "./extension.ts";
import { isObject } from "./json.ts";

const CONTEXT = ["env", "workdir", "dataDir", "log", "models", "now", "problem", "onClose", "cancelReminder"];
const PARTS = ["tools", "sections", "hooks", "wraps"];

/** The service plugins of a guest, by file. */
export class Services {
  readonly running = new Map<string, Service>();
  /** Only a factory's result tells a service plugin from an extension, so a file's first load has no rival. */
  readonly firstLoads = new Map<string, Promise<void>>();
  readonly extensions = new Set<string>();

  /** Makes other loads of the file wait, unless its kind is known. Returns what lets them go on. */
  beginLoad(file: string): () => void {
    if (this.extensions.has(file) || this.running.has(file)) return () => {};
    let release: () => void;
    const load = new Promise<void>((resolve) => {
      release = resolve;
    });
    this.firstLoads.set(file, load);
    return () => {
      if (this.firstLoads.get(file) === load) this.firstLoads.delete(file);
      release();
    };
  }

  async close(files: string[]): Promise<void> {
    const closing = files.flatMap((file) => this.running.get(file) ?? []);
    for (const file of files) for (const known of [this.running, this.extensions]) known.delete(file);
    await Promise.all(closing.map((service) => service.end()));
  }
}

const SERVICE = Symbol("service");

/** All threads share these accessors, which find the service on the object that they are read from. */
const CONTEXT_MEMBERS: PropertyDescriptorMap = Object.fromEntries(
  CONTEXT.map((name) => [
    name,
    {
      // It throws for a confined plugin, which can still spread the rest.
      enumerable: name !== "dataDir",
      configurable: true,
      get(this: { [SERVICE](): Service }) {
        return this[SERVICE]().context[name as keyof Service["context"]];
      },
      set(value: unknown) {
        Object.defineProperty(this, name, { value, writable: true, enumerable: true, configurable: true });
      },
    },
  ]),
);

/** Gives a factory's argument the members of a service plugin's context. */
export function addContext(api: object, service: () => Service): void {
  Object.defineProperties(Object.assign(api, { [SERVICE]: service }), CONTEXT_MEMBERS);
}

/** Whether a factory's result is meant as a service plugin. Pi ignores it, so a Pi extension may return anything. */
export function isService(extension: Extension, returned: unknown): boolean {
  if (returned === undefined || typeof returned === "function") return false;
  const hasParts = isObject(returned) && PARTS.some((part) => Array.isArray(returned[part]));
  const isNamed = isObject(returned) && typeof returned.name === "string";
  if (!extension.hasRegistered) return isNamed || hasParts || extension.origin.optional === true;
  if (isNamed && hasParts)
    extension.report("factory", "It registers through Pi's API, so the plugin that it returns is ignored");
  return false;
}
