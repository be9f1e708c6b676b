// The loader of one extension in one thread. Here its dependencies are as fresh as its own files.

import * as native from "pier:native";
import { ModuleLoader } from "../loader/loader.ts";
import { Module } from "../loader/module.ts";
import type { OwnedGlobals } from "../loader/scope.ts";
import { supplied } from "./chunks.ts";
import { compile } from "./compiled.ts";

/** One of Node's modules, if the embedded engine has it. */
type FindBuiltin = (specifier: string) => { exports: unknown } | undefined;

export class Loader extends ModuleLoader {
  constructor(ownedGlobals: () => OwnedGlobals, findBuiltin?: FindBuiltin) {
    const provided = (specifier: string) => {
      const namespace = supplied.get(specifier);
      if (namespace) return new Module(namespace, true);
      const builtin = findBuiltin?.(specifier);
      return builtin && new Module(builtin.exports);
    };
    super({ provided, resolve: native.resolve, readText: native.readText, load: compile }, ownedGlobals);
  }
}
