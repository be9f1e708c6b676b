// Follows the supplied exports to every declaration that they use, through imports and Pier's replacements.

import { existsSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join, relative } from "node:path";
import { inert, replacements, unavailable } from "../../src/modules/table.mjs";
import { esbuild, installed, out, source } from "../chunks.mjs";
import { FACTS } from "../facts.mjs";
import { Source } from "./parse.mjs";

/**
 * Where a value comes from. By `kind`:
 * - `declaration`: `name` is declared in the file `origin`.
 * - `namespace`: all the exports of the file `origin`.
 * - `package`, `builtin`: `name` is exported by the specifier `origin`, or is `*`.
 * - `linker`: `name` is a member of the guest's `Linker`.
 * - `unavailable`: it throws, naming `name`.
 * - `statements`: not a value, but what runs when the file `origin` is first used.
 *
 * @typedef {{ kind: string, origin: string, name: string, uses?: Map<string, Binding> }} Binding
 * `uses` is set once the binding is reached. It is keyed by reference, or for a namespace by export.
 */

export class Graph {
  /** @type {Map<string, Source>} */
  #sources = new Map();
  /** @type {Map<string, Binding>} */
  #bindings = new Map();
  /** For each file, the bindings that take the place of its own. */
  #substitutes = new Map();
  #exports = new Map();
  /** @type {Binding[]} In the order found, which keeps what is used together close in the binary. */
  reached = [];

  static async create() {
    const graph = new Graph();
    for (const [path, names] of Object.entries(unavailable)) {
      for (const name of names) graph.#substitute(installed(path), name, graph.#binding("unavailable", "", name));
    }
    await Promise.all(Object.entries(replacements).map(([path, targets]) => graph.#replace(path, targets)));
    return graph;
  }

  source(file) {
    if (!this.#sources.has(file)) {
      const text = readFileSync(file, "utf8");
      const code = file.endsWith(".ts") ? esbuild.transformSync(text, TYPESCRIPT).code : text;
      this.#sources.set(file, new Source(file.endsWith(".json") ? `export default ${text}` : code));
    }
    return this.#sources.get(file);
  }

  /** Gives the namespace of `file`, having reached all that it exports. */
  supply(file) {
    const namespace = this.#binding("namespace", file, "*");
    this.#reach(namespace, []);
    return namespace;
  }

  /** Reaches some exports of `file` ahead of the rest. */
  reachFirst(file, names) {
    for (const name of names) this.#reach(this.#export(file, name), []);
  }

  isReplaced(file, name) {
    return Boolean(this.#substitutes.get(file)?.has(name));
  }

  async #replace(path, targets) {
    const file = source(`modules/replacements/${path}`);
    this.#sources.set(file, new Source((await esbuild.transform(readFileSync(file), TYPESCRIPT)).code));
    for (const name of this.source(file).exports.keys()) {
      const holders = targets.map(installed).filter((target) => declares(this.source(target), name));
      if (holders.length === 0) throw new Error(`${path} exports ${name}, which none of the files it replaces has.`);
      for (const target of holders) this.#substitute(target, name, { replacement: file });
    }
  }

  #substitute(file, name, substitute) {
    if (!this.#substitutes.has(file)) this.#substitutes.set(file, new Map());
    this.#substitutes.get(file).set(name, substitute);
  }

  /** What takes the place of `name` in `file`. A replacement that asks is given the original. */
  #substituteFor(file, name, asker) {
    const substitute = this.#substitutes.get(file)?.get(name);
    if (!substitute?.replacement) return substitute;
    return substitute.replacement === asker ? undefined : this.#export(substitute.replacement, name);
  }

  #binding(kind, origin, name) {
    const key = `${kind} ${origin} ${name}`;
    if (!this.#bindings.has(key)) this.#bindings.set(key, { kind, origin, name });
    return this.#bindings.get(key);
  }

  /** What a name means at the top level of `file`. Nothing means a global. */
  #local(file, name, asker = file) {
    const substitute = this.#substituteFor(file, name, asker);
    if (substitute) return substitute;
    const { declarations, imports } = this.source(file);
    if (declarations.has(name)) return this.#binding("declaration", file, name);
    return imports.has(name) ? this.#import(file, imports.get(name), asker) : undefined;
  }

  #import(file, { from, name }, asker) {
    if (from === "pier:linker") return this.#binding("linker", "", name);
    if (isBuiltin(from)) return this.#binding("builtin", from.replace(/^(node:)?/, "node:"), name);
    const target = linkedFile(from, file);
    if (!target) return this.#binding("package", from, name);
    const binding = name === "*" ? this.#binding("namespace", target, name) : this.#export(target, name, asker);
    if (!binding) throw new Error(`${file} imports ${name}, which ${from} does not export.`);
    return binding;
  }

  #export(file, name, asker) {
    const origin = this.#exportsOf(file).get(name);
    if (!origin) return undefined;
    if (origin !== file) return this.#export(origin, name, asker);
    const exported = this.source(file).exports.get(name);
    if (typeof exported === "string") return this.#local(file, exported, asker);
    return this.#substituteFor(file, name, asker) ?? this.#import(file, exported, asker);
  }

  /** For each export of `file`, the file that names it: another one in the case of `export *`. */
  #exportsOf(file) {
    if (!this.#exports.has(file)) {
      const { stars, exports } = this.source(file);
      const starred = stars.flatMap((from) => [...this.#exportsOf(linkedFile(from, file))]);
      const own = [...exports.keys()].map((name) => [name, file]);
      this.#exports.set(file, new Map([...starred.filter(([name]) => name !== "default"), ...own]));
    }
    return this.#exports.get(file);
  }

  /** `trail` holds the bindings that led here. */
  #reach(binding, trail) {
    if (binding.uses) return;
    trail.push(binding);
    try {
      binding.uses = this.#usesOf(binding);
    } catch (error) {
      const steps = trail.map(({ origin, name }) => `${name} in ${relative(installed(""), origin)}`);
      throw new Error(`${error.message}\nIt is reached through:\n  ${steps.join("\n  ")}`, { cause: error });
    }
    this.reached.push(binding);
    for (const used of binding.uses.values()) this.#reach(used, trail);
    trail.pop();
  }

  #usesOf({ kind, origin, name }) {
    switch (kind) {
      case "namespace":
        return new Map([...this.#exportsOf(origin).keys()].sort().map((key) => [key, this.#export(origin, key)]));
      case "declaration": {
        const uses = this.#resolve(origin, this.source(origin).declarations.get(name).references);
        return uses.set("", this.#binding("statements", origin, "the top level"));
      }
      case "statements":
        return this.#resolve(
          origin,
          this.effects(origin).flatMap(({ references }) => [...references]),
        );
      case "package":
        if (!existsSync(installed(origin.match(/^(@[^/]+\/)?[^/]+/)[0]))) {
          throw new Error(`js/guest/package.json does not list ${origin}.`);
        }
    }
    return new Map();
  }

  /** The plain statements of `file` that are kept. */
  effects(file) {
    if (inert.some((path) => installed(path) === file)) return [];
    return this.source(file).statements.filter((statement) => !statement.kind);
  }

  /** A member of a namespace is bound directly, so that the rest of the namespace is not reached. */
  #resolve(file, references) {
    const uses = new Map();
    for (const reference of references) {
      const [name, member] = reference.split(".");
      if (name === "import") throw new Error(`A chunk cannot use ${reference}.`);
      const binding = this.#local(file, name);
      const direct = member && binding?.name === "*" && this.#member(binding, member, file);
      if (direct) uses.set(reference, direct);
      else if (binding) uses.set(name, binding);
    }
    return uses;
  }

  #member({ kind, origin }, name, asker) {
    return kind === "namespace" ? this.#export(origin, name, asker) : this.#binding(kind, origin, name);
  }
}

const TYPESCRIPT = { loader: "ts", tsconfigRaw: { compilerOptions: { verbatimModuleSyntax: true } } };

function declares({ declarations, imports }, name) {
  return declarations.has(name) || imports.has(name);
}

/** The file that `specifier` names in Pi's packages or in TypeBox. Other packages are bundled whole. */
function linkedFile(specifier, importer) {
  if (specifier === "pier:pi-facts") return join(out, FACTS);
  if (specifier.startsWith(".")) return join(dirname(importer), specifier);
  const [, name, path = ""] = specifier.match(/^(@earendil-works\/[^/]+|typebox)(\/.+)?$/) ?? [];
  if (!name) return undefined;
  if (name === "typebox") return installed(`typebox/build${path}/index.mjs`);
  const candidates = [`${name}/dist${path}.js`, `${name}/dist${path}/index.js`, specifier].map(installed);
  return candidates.find((file) => existsSync(file)) ?? installed(specifier);
}
