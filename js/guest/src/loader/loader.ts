// Evaluates a set of modules, such as those of one extension in one thread.

import { messageOf } from "../runtime/errors.ts";
import { type Exports, Module } from "./module.ts";
import { ModuleScope } from "./module-scope.ts";
import { folderOf, isTypeScript, pathOf, piPackageAt } from "./paths.ts";
import type { Body, Compiled, OwnedGlobals } from "./scope.ts";

/** Where an engine gets modules from. */
export interface Sources {
  /** A module that has no file: one of Node's, or one that Pi's loader supplies. */
  provided(specifier: string): Module | undefined;
  /** The real path of the file that `specifier` names. */
  resolve(folder: string, specifier: string, commonJs: boolean): string;
  readText(file: string): string;
  /** A file's code, or its module if something else evaluates it. */
  load(file: string): Compiled | Module;
  /** Whether JavaScript files import by Node's rules. TypeScript always has Pi's. See {@link Module.namespace}. */
  strict?: boolean;
}

/** The loaders of the extensions that one package has in one thread. */
export type Siblings = () => ModuleLoader[];

/** The compiler has a file with decorators import each of their helpers from here. */
const DECORATOR_HELPERS = "pier:decorators/helpers/";

/** A provided module, or the path of a file. */
type Target = Module | string;
type Step = IteratorResult<unknown> | Promise<IteratorResult<unknown>>;

export interface StaticImport {
  target: Target;
  lenient: boolean;
  names?: string[];
}

export class ModuleLoader {
  /** Called when a module first takes one of them. */
  readonly globals: () => OwnedGlobals;
  /** They evaluate a plain JavaScript file once between them, since Pi leaves such files to Node. */
  siblings?: Siblings;
  /** Whether it has taken a module from a sibling. */
  hasBorrowed = false;
  readonly #sources: Sources;
  readonly #modules = new Map<string, Module>();

  constructor(sources: Sources, ownedGlobals: () => OwnedGlobals) {
    this.#sources = sources;
    this.globals = ownedGlobals;
  }

  has(file: string): boolean {
    return this.#modules.has(file);
  }

  /** Whether a file imports by Pi's rules. */
  isLenient(file: string): boolean {
    return !this.#sources.strict || isTypeScript(file);
  }

  async import(folder: string, specifier: string, lenient = true): Promise<Exports> {
    const module = this.start(this.resolve(folder, specifier, false));
    await module.pending;
    return module.namespace(lenient);
  }

  /** A path that ends in a slash is a folder. */
  createRequire(file: string) {
    const folder = folderOf(file);
    const require = (specifier: string): unknown => {
      const module = this.start(this.resolve(folder, specifier, true));
      if (module.pending && !module.importing)
        throw new Error(`Cannot require "${specifier}": it uses top-level await`);
      return module.isNamespace ? module.namespace(!this.#sources.strict) : module.exports;
    };
    require.resolve = (specifier: string, options?: { paths?: string[] }) =>
      this.locate(options?.paths?.[0] ?? folder, specifier, true);
    require.cache = {};
    return require;
  }

  /** Evaluates a module as far as it goes without waiting, unless that has begun already. */
  start(target: Target, importer?: Module): Module {
    if (typeof target !== "string") return target;
    const known = this.#modules.get(target);
    const source = known ?? (target.endsWith(".json") ? this.#readJson(target) : this.#load(target));
    const module = source instanceof Module ? source : new Module();
    if (module.failure) throw module.failure.error;
    this.#modules.set(target, module);
    if (importer && !module.waitsFor(importer)) importer.importing = module;
    if (module.isEvaluating && this.isLenient(target)) module.allowEarlyReads();
    if (source instanceof Module) return module;

    const fail = (error: unknown) => {
      module.failure = { error };
      throw error;
    };
    const finish = () => module.finish();
    try {
      module.isEvaluating = true;
      module.pending = this.#evaluate(module, target, source)?.then(finish, fail);
      if (!module.pending) finish();
    } catch (error) {
      fail(error);
    }
    return module;
  }

  #load(file: string): Compiled | Module {
    const source = this.#sources.load(file);
    if (!this.siblings || source instanceof Module || isTypeScript(file)) return source;
    const loaded = this.siblings().flatMap((sibling) => sibling.#modules.get(file) ?? []);
    const shared = loaded.find((module) => module.isPlainJavaScript());
    if (shared) this.hasBorrowed = true;
    return shared ?? source;
  }

  #evaluate(module: Module, file: string, compiled: Compiled): Promise<void> | undefined {
    module.isNamespace = compiled.isModule;
    if (compiled.isModule) Object.defineProperty(module.exports, "__esModule", { value: true });
    const body = compiled
      .default(new ModuleScope(this, module, file))
      .call(compiled.isModule ? undefined : module.exports);
    return this.#advance(module, body, body.next());
  }

  /** Gives a module's body each import that it yields. Returns a promise only if something has to be awaited. */
  #advance(module: Module, body: Body, step: Step): Promise<void> | undefined {
    for (;;) {
      if (step instanceof Promise) return step.then((settled) => this.#advance(module, body, settled));
      if (step.done) return undefined;
      const { target, lenient, names } = step.value as StaticImport;
      const imported = this.start(target, module);
      if (this.siblings)
        module.noteImport(imported, typeof target === "string" ? isTypeScript(target) : target.isNamespace);
      const resume = () => {
        module.importing = undefined;
        return body.next(imported.namespace(lenient, names));
      };
      // In a cycle, `importing` is not set, and the module goes on with what the other has exported so far.
      step = module.importing && imported.pending ? imported.pending.then<IteratorResult<unknown>>(resume) : resume();
    }
  }

  /** An extension that imports Pi by its path wants the running host's modules, so it gets the supplied ones. */
  resolve(folder: string, specifier: string, commonJs: boolean): Target {
    if (specifier.startsWith(DECORATOR_HELPERS)) {
      const internals = this.#sources.provided("pier:pi-internals")?.exports as Exports;
      return new Module(internals[specifier.slice(DECORATOR_HELPERS.length)]);
    }
    const target = this.#sources.provided(specifier) ?? this.#resolveFile(folder, specifier, commonJs);
    const name = typeof target === "string" && piPackageAt(target);
    return (name && this.#sources.provided(name)) || target;
  }

  /** Node's own modules have no place but their name. */
  locate(folder: string, specifier: string, commonJs: boolean): string {
    const isBuiltin = this.#sources.provided(specifier)?.isNamespace === false;
    return isBuiltin ? specifier : this.#resolveFile(folder, specifier, commonJs);
  }

  #resolveFile(folder: string, specifier: string, commonJs: boolean): string {
    try {
      return this.#sources.resolve(folder, pathOf(specifier), commonJs);
    } catch (cause) {
      const code = commonJs ? "MODULE_NOT_FOUND" : "ERR_MODULE_NOT_FOUND";
      throw Object.assign(new Error(`Cannot import "${specifier}": ${messageOf(cause)}`), { code });
    }
  }

  #readJson(file: string): Module {
    const text = this.#sources.readText(file);
    try {
      return new Module(JSON.parse(text));
    } catch (error) {
      throw Object.assign(new SyntaxError(messageOf(error)), { location: file });
    }
  }
}
