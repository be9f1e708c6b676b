// Joins the chunks that build/modules/emit.mjs writes. Each of Pi's files is one chunk, so it has one copy.

import { unsupported } from "../runtime/errors.ts";

export type Exports = Record<string, unknown>;

export class Linker {
  readonly currentThread: () => object;
  readonly #loadChunk: (name: string) => unknown;
  readonly #scopes = new Map<number, Exports>();
  /** The chunk that was started last. Its first act is to define its scope. */
  #starting = 0;

  constructor(loadChunk: (name: string) => unknown, currentThread: () => object) {
    this.#loadChunk = loadChunk;
    this.currentThread = currentThread;
  }

  /** The top-level names of a source file, or the exports of a namespace or a package. */
  scope(id: number): Exports {
    if (!this.#scopes.has(id)) {
      const chunk = this.#loadChunk(`m-${id}`);
      this.#starting = id;
      try {
        if (typeof chunk === "function") chunk(this);
        else this.#scopes.set(id, chunk as Exports);
      } catch (error) {
        this.#scopes.delete(id);
        throw error;
      }
    }
    return this.#scopes.get(id) as Exports;
  }

  /** A name is computed on its first use, and is a plain property from then on. */
  defineScope(compute: (name: string) => unknown): Exports {
    const get = (_: object, name: string) => {
      const value = compute(name);
      Object.defineProperty(scope, name, { value });
      return value;
    };
    const scope = Object.create(new Proxy({}, { get }));
    this.#scopes.set(this.#starting, scope);
    return scope;
  }

  /**
   * `table` has entries between spaces, since one string loads much faster than hundreds: `name=chunk`, or
   * `name=chunk=local` where the chunk's name for it differs (`*` for its whole scope), or `name=` if it is unavailable.
   */
  defineNamespace(table: string): void {
    const values = new Map<string | symbol, unknown>();
    const find = (name: string | symbol) => (typeof name === "string" ? table.indexOf(` ${name}=`) : -1);
    const read = (name: string | symbol) => {
      if (values.has(name)) return values.get(name);
      const start = find(name) + 1;
      if (start === 0) return undefined;
      values.set(name, this.#evaluate(table.slice(start, table.indexOf(" ", start))));
      return values.get(name);
    };
    const namespace = new Proxy(Object.create(null), {
      get: (_, name) => read(name),
      has: (_, name) => find(name) >= 0,
      ownKeys: () => table.match(/(?<= )[^= ]+/g) ?? [],
      getOwnPropertyDescriptor: (_, name) =>
        find(name) >= 0 ? { enumerable: true, configurable: true, get: () => read(name) } : undefined,
      set: () => false,
      defineProperty: () => false,
    });
    this.#scopes.set(this.#starting, namespace);
  }

  /** Stands for a function or a class that Pier lacks. It can be extended, and throws when called or constructed. */
  unavailable(name: string): unknown {
    function refuse(): never {
      throw unsupported(`Pi's ${name}`);
    }
    return Object.defineProperty(refuse, "name", { value: name });
  }

  #evaluate(entry: string): unknown {
    const [name, id, local = name] = entry.split("=") as [string, string, string?];
    if (!id) return this.unavailable(name);
    const scope = this.scope(Number(id));
    return local === "*" ? scope : scope[local];
  }
}
