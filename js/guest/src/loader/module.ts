// One evaluated module, and how it looks to those that import it.

export type Exports = Record<string, unknown>;

export class Module {
  exports: unknown;
  /** Whether `exports` is a namespace, as opposed to any value of CommonJS or JSON. */
  isNamespace: boolean;
  /** Set while top-level await, here or in an import, holds the module up. */
  pending?: Promise<void>;
  /** The import that it is waiting for. */
  importing?: Module;
  failure?: { error: unknown };
  isEvaluating = false;
  /** The getters of its exports, while others stand in for them. */
  #getters?: PropertyDescriptorMap;
  #imports?: { module: Module; needsPi: boolean }[];
  #lenient?: Exports;
  #strict?: Exports;

  constructor(exports: unknown = {}, isNamespace = false) {
    this.exports = exports;
    this.isNamespace = isNamespace;
  }

  /**
   * What an import gives. `names` are those that it will read, if they are known.
   *
   * Pi's loader is lenient: a module without a default export is its own, and a name that it lacks is looked for on
   * its default export. Otherwise Node's rule holds, by which the default export of CommonJS is `module.exports`.
   */
  namespace(lenient: boolean, names?: string[]): Exports {
    const exports = Object(this.exports) as Exports;
    const isPlain = (name: string) => name in exports && (this.isNamespace || name !== "default");
    if ((this.isNamespace && !lenient) || names?.every(isPlain)) return exports;
    if (lenient) this.#lenient ??= this.#view(readLeniently);
    else this.#strict ??= this.#view((value, name) => (name === "default" ? value : Object(value)[name]));
    return (lenient ? this.#lenient : this.#strict) as Exports;
  }

  /** For a module in a cycle. Until it has finished, an export that has no value yet is `undefined`, as in Pi. */
  allowEarlyReads(): void {
    if (this.#getters || !this.isNamespace) return;
    this.#getters = {};
    for (const name of Object.keys(this.exports as Exports)) {
      const { get, configurable } = Object.getOwnPropertyDescriptor(this.exports, name) ?? {};
      if (!get || !configurable) continue;
      this.#getters[name] = { get };
      Object.defineProperty(this.exports, name, { get: () => readEarly(get) });
    }
  }

  finish(): void {
    if (this.#getters && this.isNamespace) Object.defineProperties(this.exports, this.#getters);
    this.pending = this.#getters = undefined;
    this.isEvaluating = false;
  }

  /** `needsPi` holds for TypeScript and for the modules that Pi's loader supplies. */
  noteImport(module: Module, needsPi: boolean): void {
    this.#imports ??= [];
    this.#imports.push({ module, needsPi });
  }

  /** Whether none of the noted imports needs Pi, at any depth. */
  isPlainJavaScript(seen = new Set<Module>()): boolean {
    if (seen.has(this)) return true;
    seen.add(this);
    return this.#imports?.every(({ module, needsPi }) => !needsPi && module.isPlainJavaScript(seen)) ?? true;
  }

  waitsFor(other: Module): boolean {
    return this === other || Boolean(this.importing?.waitsFor(other));
  }

  /** It reads the exports as they are at the time, since a module in a cycle may yet replace them. */
  #view(read: (exports: unknown, name: string) => unknown): Exports {
    const has = (_: object, name: string) => name in Object(this.exports);
    const get = (_: object, name: string) => name === "__esModule" || read(this.exports, name);
    return new Proxy(Object.create(null), {
      get,
      has,
      set: (_, name, value) => Reflect.set(Object(this.exports), name, value),
      ownKeys: () => Object.keys(Object(this.exports)),
      getOwnPropertyDescriptor: (target, name: string) =>
        has(target, name) ? { enumerable: true, configurable: true, get: () => get(target, name) } : undefined,
    });
  }
}

function readEarly(get: () => unknown): unknown {
  try {
    return get();
  } catch (error) {
    if (error instanceof ReferenceError) return undefined;
    throw error;
  }
}

function readLeniently(value: unknown, name: string): unknown {
  const exports = Object(value);
  if (name !== "default" && name in exports) return exports[name];
  // Awaiting a module reads this, perhaps before its default export exists.
  if (name === "then") return undefined;
  const main = exports.default;
  if (name === "default")
    return exports.__esModule && typeof main?.default === "function" ? main.default : (main ?? value);
  const member = main === Object(main) ? main[name] : undefined;
  return typeof member === "function" ? member.bind(main) : member;
}
