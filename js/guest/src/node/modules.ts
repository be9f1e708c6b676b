// Which modules are fresh in each thread, which are shared, and which Node loads by itself.

import { readFileSync } from "node:fs";
import NodeModule, { createRequire, isBuiltin } from "node:module";
import { ModuleLoader, type Sources } from "../loader/loader.ts";
import { Module } from "../loader/module.ts";
import { isTypeScript } from "../loader/paths.ts";
import type { Compiled, OwnedGlobals } from "../loader/scope.ts";
import type { SuppliedModules } from "../modules/index.ts";
import { compile, resolve } from "./compiler.ts";

/** The parts of Node's CommonJS loader that tools have always hooked. Node 20 has no other synchronous hooks. */
interface CommonJsLoader {
  _load(specifier: string, ...rest: unknown[]): unknown;
  _extensions: Record<string, (module: { exports: unknown }, file: string) => void>;
}

const nodeRequire = createRequire("/");

export class Modules {
  readonly #sources: Omit<Sources, "load">;
  /** Has the npm dependencies. Node loads those that are CommonJS. */
  readonly #shared: ModuleLoader;

  constructor(supplied: SuppliedModules) {
    const known = new Map<string, Module>();
    const provided = (specifier: string) => {
      if (!known.has(specifier)) {
        const namespace = supplied.get(specifier);
        if (namespace) known.set(specifier, new Module(namespace, true));
        else if (isBuiltin(specifier)) known.set(specifier, new Module(nodeRequire(specifier)));
      }
      return known.get(specifier);
    };
    const readText = (file: string) => readFileSync(file, "utf8").replace(/^\ufeff/, "");
    this.#sources = { provided, resolve, readText };
    const load = (file: string) => {
      const isForNode = file.endsWith(".cjs") || file.endsWith(".node");
      return (isForNode ? undefined : compile(file, isTypeScript(file))) ?? new Module(nodeRequire(file));
    };
    const globals = { setTimeout, setInterval, setImmediate, queueMicrotask, process };
    this.#shared = new ModuleLoader({ ...this.#sources, load, strict: true }, () => globals);
    this.#extendNodesLoader(supplied);
  }

  /** The loader of the extension `entry` in one thread. As in Pi, TypeScript is fresh even in a dependency. */
  createLoader(entry: string, ownedGlobals: OwnedGlobals): ModuleLoader {
    const own = installedPackage(entry);
    const load = (file: string) => {
      const isDependency = (installedPackage(file) ?? own) !== own && !isTypeScript(file);
      return isDependency || file.endsWith(".node") ? this.#shared.start(file) : (compile(file, true) as Compiled);
    };
    return new ModuleLoader({ ...this.#sources, load }, () => ownedGlobals);
  }

  /** Lets CommonJS require Pi's modules and TypeScript. */
  #extendNodesLoader(supplied: SuppliedModules): void {
    const loader = NodeModule as unknown as CommonJsLoader;
    const load = loader._load;
    loader._load = (specifier, ...rest) => supplied.get(specifier) ?? load.call(loader, specifier, ...rest);
    const require = this.#shared.createRequire("/");
    for (const extension of [".ts", ".mts", ".cts", ".tsx"]) {
      loader._extensions[extension] = (module, file) => {
        module.exports = require(file);
      };
    }
  }
}

/** The folder of the npm package that holds `file`, if one does. */
function installedPackage(file: string): string | undefined {
  return /^.*\/node_modules\/(@[^/]+\/)?[^/]+(?=\/)/.exec(file)?.[0];
}
