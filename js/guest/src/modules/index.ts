// The modules that Pi's loader supplies. All threads share them, and an export is evaluated when it is first used.

import { type CatalogModule, modules, specifiers } from "pier:catalog";
import { unsupported } from "../runtime/errors.ts";

export type Exports = Record<string, unknown>;

export class SuppliedModules {
  readonly #loadChunk: (name: string) => Exports;
  readonly #namespaces = new Map<string, Exports>();

  /** `loadChunk` evaluates one of the build's chunks, once. */
  constructor(loadChunk: (name: string) => Exports) {
    this.#loadChunk = loadChunk;
  }

  /** The module that `specifier` names, if it is a supplied one. */
  get(specifier: string): Exports | undefined {
    return Object.hasOwn(specifiers, specifier) ? this.#namespace(specifiers[specifier] as string) : undefined;
  }

  #namespace(id: string): Exports {
    let namespace = this.#namespaces.get(id);
    if (!namespace) {
      const module = modules[id] as CatalogModule;
      namespace = lazyObject(module.names, (name) => this.#evaluate(id, module, name));
      this.#namespaces.set(id, namespace);
    }
    return namespace;
  }

  #evaluate(id: string, module: CatalogModule, name: string): unknown {
    if (Object.hasOwn(module.namespaces, name)) return this.#namespace(module.namespaces[name] as string);
    const chunk = module.chunks.find(([, names]) => lists(names, name));
    if (chunk) return this.#loadChunk(chunk[0])[name];
    throw unsupported(`${name} from ${Object.keys(specifiers).find((specifier) => specifiers[specifier] === id)}`);
  }
}

function lists(names: string, name: string | symbol): name is string {
  return typeof name === "string" && names.includes(` ${name} `);
}

/** A read-only object whose properties are computed on first use. */
function lazyObject(names: string, compute: (name: string) => unknown): Exports {
  const values = new Map<string | symbol, unknown>();
  const read = (name: string | symbol) => {
    if (!values.has(name) && lists(names, name)) values.set(name, compute(name));
    return values.get(name);
  };
  return new Proxy(Object.create(null), {
    get: (_, name) => read(name),
    has: (_, name) => lists(names, name),
    ownKeys: () => names.split(" ").filter(Boolean),
    getOwnPropertyDescriptor: (_, name) =>
      lists(names, name) ? { enumerable: true, configurable: true, get: () => read(name) } : undefined,
    set: () => false,
    defineProperty: () => false,
  });
}
