// Evaluates the modules of one extension in one thread.

import * as native from "pier:native";
import type { Exports } from "../modules/index.ts";
import { messageOf } from "../runtime/errors.ts";
import { supplied } from "./chunks.ts";
import { compile, folderOf, type Scope } from "./compiled.ts";

class Module {
  exports: unknown = {};
  /** Whether `exports` is a namespace, as opposed to any value of CommonJS or JSON. */
  isNamespace = false;
  /** Set while top-level await, here or in an import, holds the module up. */
  pending?: Promise<void>;
  /** The import that it is waiting for. */
  importing?: Module;
  failure?: { error: unknown };

  get namespace(): Exports {
    const exports = this.exports as Exports | null | undefined;
    if (this.isNamespace || exports?.__esModule) return exports as Exports;
    return { ...(typeof exports === "string" ? {} : exports), default: exports };
  }

  waitsFor(other: Module): boolean {
    return this === other || Boolean(this.importing?.waitsFor(other));
  }
}

/** A supplied module, or the path of a file. */
type Target = Exports | string;
type Step = IteratorResult<unknown> | Promise<IteratorResult<unknown>>;

export class Loader {
  readonly #globals: object;
  readonly #modules = new Map<string, Module>();

  constructor(ownedGlobals: object) {
    this.#globals = ownedGlobals;
  }

  has(file: string): boolean {
    return this.#modules.has(file);
  }

  async import(folder: string, specifier: string): Promise<Exports> {
    const module = this.#start(resolve(folder, specifier));
    await module.pending;
    return module.namespace;
  }

  #require(folder: string, specifier: string): unknown {
    const module = this.#start(resolve(folder, specifier, true));
    if (module.pending && !module.importing) throw new Error(`Cannot require "${specifier}": it uses top-level await`);
    return module.exports;
  }

  /** Evaluates a module as far as it goes without waiting, unless that has begun already. */
  #start(target: Target, importer?: Module): Module {
    if (typeof target !== "string") return Object.assign(new Module(), { exports: target, isNamespace: true });
    const known = this.#modules.get(target);
    if (known?.failure) throw known.failure.error;
    const module = known ?? new Module();
    if (importer && !module.waitsFor(importer)) importer.importing = module;
    if (known) return known;

    this.#modules.set(target, module);
    const fail = (error: unknown) => {
      module.failure = { error };
      throw error;
    };
    const finish = () => {
      module.pending = undefined;
    };
    try {
      module.pending = this.#evaluate(module, target)?.then(finish, fail);
    } catch (error) {
      fail(error);
    }
    return module;
  }

  #evaluate(module: Module, file: string): Promise<void> | undefined {
    if (file.endsWith(".json")) {
      module.exports = readJson(file);
      return undefined;
    }
    const compiled = compile(file);
    module.isNamespace = compiled.isModule;
    if (compiled.isModule) Object.defineProperty(module.exports, "__esModule", { value: true });
    const body = compiled.default(this.#scope(module, file)).call(compiled.isModule ? undefined : module.exports);
    return this.#advance(module, body, body.next());
  }

  /** Gives a module's body each import that it yields. Returns a promise only if something has to be awaited. */
  #advance(module: Module, body: native.Body, step: Step): Promise<void> | undefined {
    for (;;) {
      if (step instanceof Promise) return step.then((settled) => this.#advance(module, body, settled));
      if (step.done) return undefined;
      const imported = this.#start(step.value as Target, module);
      const resume = () => {
        module.importing = undefined;
        return body.next(imported.namespace);
      };
      // In a cycle, `importing` is not set, and the module goes on with what the other has exported so far.
      step = module.importing && imported.pending ? imported.pending.then<IteratorResult<unknown>>(resume) : resume();
    }
  }

  #scope(module: Module, file: string): Partial<Scope> {
    const folder = folderOf(file);
    const exports = module.exports as Exports;
    const require = (specifier: string) => this.#require(folder, specifier);
    require.resolve = (specifier: string) => resolveFile(folder, specifier, true);
    return {
      ...this.#globals,
      require,
      exports,
      module: {
        get exports() {
          return module.exports;
        },
        set exports(value) {
          module.exports = value;
          module.isNamespace = false;
        },
      },
      __dirname: folder,
      __filename: file,
      __vite_ssr_exports__: exports,
      __vite_ssr_exportAll__: (source: Exports) => exportAll(source, exports),
      __vite_ssr_import__: (specifier: string) => resolve(folder, specifier),
      __vite_ssr_dynamic_import__: (specifier: unknown) => this.import(folder, String(specifier)),
      __vite_ssr_import_meta__: {
        url: fileUrl(file),
        dirname: folder,
        filename: file,
        resolve: (specifier: string) => fileUrl(resolveFile(folder, specifier, false)),
      },
    };
  }
}

function resolve(folder: string, specifier: string, commonJs = false): Target {
  return supplied.get(specifier) ?? resolveFile(folder, specifier, commonJs);
}

function resolveFile(folder: string, specifier: string, commonJs: boolean): string {
  try {
    return native.resolve(folder, specifier, commonJs);
  } catch (cause) {
    const code = commonJs ? "MODULE_NOT_FOUND" : "ERR_MODULE_NOT_FOUND";
    throw Object.assign(new Error(`Cannot import "${specifier}": ${messageOf(cause)}`), { code });
  }
}

function readJson(file: string): unknown {
  const text = native.readText(file);
  try {
    return JSON.parse(text);
  } catch (error) {
    throw Object.assign(new SyntaxError(messageOf(error)), { location: file });
  }
}

function exportAll(source: Exports, exports: Exports): void {
  for (const name of Object.keys(source)) {
    if (name === "default" || Object.hasOwn(exports, name)) continue;
    Object.defineProperty(exports, name, { enumerable: true, configurable: true, get: () => source[name] });
  }
}

function fileUrl(file: string): string {
  return `file://${encodeURI(file).replaceAll("?", "%3F").replaceAll("#", "%23")}`;
}
