// What one module's code sees. Most modules use little of it, so each value is made when it is taken.

import type { ModuleLoader, StaticImport } from "./loader.ts";
import type { Exports, Module } from "./module.ts";
import { fileUrl, folderOf, isTypeScript } from "./paths.ts";
import type { Scope } from "./scope.ts";

export class ModuleScope implements Scope {
  readonly exports: Exports;
  readonly __filename: string;
  readonly __dirname: string;
  readonly #loader: ModuleLoader;
  readonly #module: Module;
  #require?: unknown;

  constructor(loader: ModuleLoader, module: Module, file: string) {
    this.exports = module.exports as Exports;
    this.__filename = file;
    this.__dirname = folderOf(file);
    this.#loader = loader;
    this.#module = module;
  }

  get setTimeout(): unknown {
    return this.#loader.globals().setTimeout;
  }

  get setInterval(): unknown {
    return this.#loader.globals().setInterval;
  }

  get setImmediate(): unknown {
    return this.#loader.globals().setImmediate;
  }

  get queueMicrotask(): unknown {
    return this.#loader.globals().queueMicrotask;
  }

  get process(): unknown {
    return this.#loader.globals().process;
  }

  get require(): unknown {
    this.#require ??= this.#loader.createRequire(this.__filename);
    return this.#require;
  }

  get module(): unknown {
    const module = this.#module;
    return {
      id: this.__filename,
      filename: this.__filename,
      path: this.__dirname,
      require: this.require,
      get exports() {
        return module.exports;
      },
      set exports(value) {
        module.exports = value;
        module.isNamespace = false;
      },
    };
  }

  get __vite_ssr_exports__(): unknown {
    return this.exports;
  }

  get __vite_ssr_exportAll__(): unknown {
    return (source: Exports) => exportAll(source, this.exports);
  }

  get __vite_ssr_import__(): unknown {
    return (specifier: string, metadata?: { importedNames?: string[] }): StaticImport => ({
      target: this.#loader.resolve(this.__dirname, specifier, false),
      lenient: this.#loader.isLenient(this.__filename),
      names: metadata?.importedNames,
    });
  }

  get __vite_ssr_dynamic_import__(): unknown {
    return (specifier: unknown) =>
      this.#loader.import(this.__dirname, String(specifier), this.#loader.isLenient(this.__filename));
  }

  get __vite_ssr_import_meta__(): unknown {
    const [file, loader] = [this.__filename, this.#loader];
    const urlOf = (place: string) => (place.startsWith("/") ? fileUrl(place) : place);
    return {
      get url() {
        return fileUrl(file);
      },
      get env() {
        return isTypeScript(file) ? (loader.globals().process as NodeJS.Process).env : undefined;
      },
      dirname: this.__dirname,
      filename: file,
      resolve: (specifier: string) => urlOf(loader.locate(this.__dirname, specifier, false)),
    };
  }
}

function exportAll(source: Exports, exports: Exports): void {
  for (const name of Object.keys(source)) {
    if (name === "default" || Object.hasOwn(exports, name)) continue;
    Object.defineProperty(exports, name, { enumerable: true, configurable: true, get: () => source[name] });
  }
}
