// Writes the reached bindings as chunks: one for each source file, namespace and other package.
//
// A chunk exports a function of the guest's `Linker`. In a source file's chunk, the imports, constants and classes are
// properties of the scope `$`, computed on first use, so that they cost nothing until then.

import { isBuiltin } from "node:module";
import { aliases } from "../../src/modules/table.mjs";
import { esbuild, packages, source, writeChunk, writeOutput } from "../chunks.mjs";

/** Chunks are packed by name. With numbers of one length, that is the order in which they were reached. */
const FIRST_ID = 1000;

const quote = JSON.stringify;

export class Emitter {
  #graph;
  /** The reached bindings of each chunk, by the chunk's key. */
  #chunks = new Map();

  constructor(graph) {
    this.#graph = graph;
    for (const binding of graph.reached) {
      const key = chunkKey(binding);
      if (!key) continue;
      if (!this.#chunks.has(key)) this.#chunks.set(key, { id: FIRST_ID + this.#chunks.size, bindings: [] });
      this.#chunks.get(key).bindings.push(binding);
    }
  }

  /** The number of the chunk that holds `binding`. */
  idOf(binding) {
    return this.#chunks.get(chunkKey(binding)).id;
  }

  async write() {
    const writes = [...this.#chunks.values()].map(async ({ id, bindings }) => {
      const name = `m-${id}`;
      if (bindings[0].kind === "package") return writePackage(name, bindings);
      const body = bindings[0].kind === "namespace" ? this.#namespace(bindings[0]) : await this.#file(bindings);
      writeOutput(`chunks/${name}.js`, `export default (require) => ($link) => { "use strict";\n${body}};\n`);
    });
    await Promise.all(writes);
  }

  #namespace(namespace) {
    const entries = [...namespace.uses].map(([name, binding]) => {
      if (binding.kind === "unavailable") return `${name}=`;
      if (!chunkKey(binding)) throw new Error(`${namespace.origin} must wrap ${name}, which is in no chunk.`);
      const own = binding.kind === "namespace" ? "*" : binding.name;
      return `${name}=${this.idOf(binding)}${own === name ? "" : `=${own}`}`;
    });
    return `$link.defineNamespace(${quote(` ${entries.join(" ")} `)});\n`;
  }

  async #file(bindings) {
    const { origin } = bindings[0];
    const { declarations, statements } = this.#graph.source(origin);
    const cases = new Map();
    const functions = [];
    const evaluated = new Set(this.#graph.effects(origin));
    for (const { name } of bindings.filter(({ kind }) => kind === "declaration")) {
      const declaration = declarations.get(name);
      const { kind, code } = declaration;
      if (kind === "const") cases.set(name, `{ ${code} return ${name}; }`);
      else if (kind === "class" || this.#graph.isReplaced(origin, name)) cases.set(name, `return ${code}`);
      else {
        cases.set(name, `return ${name};`);
        if (kind === "function") functions.push(code);
        else evaluated.add(declaration);
      }
    }

    // esbuild applies these only to names that no scope declares, so not to the functions and the variables.
    const define = {};
    for (const [reference, used] of bindings.flatMap(({ uses }) => [...uses])) {
      if (used.kind === "statements") continue;
      const isOwn = used.kind === "declaration" && used.origin === origin && used.name === reference;
      // The prefix keeps a replacement apart from the original, which may be in this scope too.
      const key = isOwn ? reference : `$${reference.replace(".", "$")}`;
      define[reference] = `$.${key}`;
      if (!isOwn) cases.set(key, `return ${this.#expression(used)};`);
    }

    const code = [
      "const $ = $link.defineScope(($name) => { switch ($name) {",
      ...[...cases].map(([key, body]) => `case ${quote(key)}: ${body}`),
      "} });",
      ...functions,
      ...statements.filter((statement) => evaluated.has(statement)).map(({ code }) => code),
    ];
    return (await esbuild.transform(code.join("\n"), { define, minifyWhitespace: true, legalComments: "none" })).code;
  }

  #expression(binding) {
    const { kind, origin, name } = binding;
    switch (kind) {
      case "builtin":
        return `require(${quote(origin)})${name === "*" || name === "default" ? "" : `.${name}`}`;
      case "linker":
        return `$link.${name}`;
      case "unavailable":
        return `$link.unavailable(${quote(name)})`;
      case "declaration":
        if (this.#graph.source(origin).declarations.get(name).code.startsWith("let ")) {
          throw new Error(`${origin} shares the variable ${name}, but other files would not see it change.`);
        }
    }
    return `$link.scope(${this.idOf(binding)})${kind === "namespace" ? "" : `[${quote(name)}]`}`;
  }
}

function chunkKey({ kind, origin }) {
  if (kind === "declaration" || kind === "statements") return `file ${origin}`;
  return kind === "namespace" || kind === "package" ? `${kind} ${origin}` : undefined;
}

function writePackage(chunk, bindings) {
  const from = quote(bindings[0].origin);
  const exports = bindings.map(({ name }) => `export ${name === "*" ? '* as "*"' : `{ ${name} }`} from ${from};`);
  return writeChunk(chunk, {
    stdin: { contents: exports.join("\n"), resolveDir: packages },
    platform: "node",
    mainFields: ["module", "main"],
    minifyWhitespace: true,
    plugins: [aliasPlugin],
  });
}

const aliasPlugin = {
  name: "aliases",
  setup(build) {
    build.onResolve({ filter: new RegExp(`^(${Object.keys(aliases).join("|")})$`) }, ({ path }) =>
      isBuiltin(aliases[path]) ? { path: aliases[path], external: true } : { path: source(`modules/${aliases[path]}`) },
    );
  },
};
