// Takes an ES module apart into its imports, its exports and its top-level declarations.

import { createRequire } from "node:module";
import { installed } from "../chunks.mjs";

const acorn = createRequire(installed("acorn/"))("acorn");

/** The local name of what `export default` gives. */
const DEFAULT = "$default";

/**
 * @typedef {{ from: string, name: string }} Import `name` is `*` for the whole module.
 * @typedef {{ code: string, references: Set<string> }} Piece A reference is `name`, or `name.member`.
 * @typedef {Piece & { kind: "function" | "class" | "const" | "variable" }} Declaration
 * A destructuring `const` counts as a variable.
 */
export class Source {
  /** @type {Map<string, Import>} By local name. */
  imports = new Map();
  /** @type {Map<string, Declaration>} */
  declarations = new Map();
  /** @type {Map<string, string | Import>} A local name, or what is exported from elsewhere. */
  exports = new Map();
  /** The specifiers of `export *`. */
  stars = [];
  /** @type {Piece[]} What runs when the file is evaluated, in order: variables and plain statements. */
  statements = [];
  #text;

  constructor(text) {
    this.#text = text;
    for (const node of acorn.parse(text, { ecmaVersion: "latest", sourceType: "module" }).body) this.#add(node);
  }

  #add(node) {
    const from = node.source?.value;
    switch (node.type) {
      case "ImportDeclaration":
        for (const { type, local, imported } of node.specifiers) {
          const name = imported?.name ?? (type === "ImportDefaultSpecifier" ? "default" : "*");
          this.imports.set(local.name, { from, name });
        }
        break;
      case "ExportAllDeclaration":
        if (node.exported) this.exports.set(node.exported.name, { from, name: "*" });
        else this.stars.push(from);
        break;
      case "ExportNamedDeclaration":
        for (const name of node.declaration ? this.#declare(node.declaration) : []) this.exports.set(name, name);
        for (const { local, exported } of node.specifiers) {
          this.exports.set(exported.name, from ? { from, name: local.name } : local.name);
        }
        break;
      case "ExportDefaultDeclaration":
        this.exports.set("default", this.#declareDefault(node.declaration));
        break;
      case "ClassDeclaration":
      case "FunctionDeclaration":
      case "VariableDeclaration":
        this.#declare(node);
        break;
      default:
        this.statements.push(this.#piece(node));
    }
  }

  #declareDefault(node) {
    if (node.type === "Identifier") return node.name;
    if (node.type.endsWith("Declaration") && node.id) return this.#declare(node)[0];
    this.declarations.set(DEFAULT, { ...this.#piece(node, `const ${DEFAULT} = `), kind: "const" });
    return DEFAULT;
  }

  /** Gives the names that `node` declares. */
  #declare(node) {
    if (node.type !== "VariableDeclaration") {
      const kind = node.type === "ClassDeclaration" ? "class" : "function";
      this.declarations.set(node.id.name, { ...this.#piece(node), kind });
      return [node.id.name];
    }
    return node.declarations.flatMap((declarator) => {
      const kind = node.kind === "const" && declarator.id.type === "Identifier" ? "const" : "variable";
      const declaration = { ...this.#piece(declarator, `${node.kind} `), kind };
      const names = namesIn(declarator.id);
      for (const name of names) this.declarations.set(name, declaration);
      if (kind === "variable") this.statements.push(declaration);
      return names;
    });
  }

  /** The code of `root`, in which each `import("x")` has become a use of a namespace import. */
  #piece(root, prefix = "") {
    const references = new Set();
    let code = prefix;
    let copied = root.start;
    walk(root, (node) => {
      if (node.type === "Identifier") references.add(node.name);
      else if (node.type === "MetaProperty") references.add(`${node.meta.name}.${node.property.name}`);
      else if (node.type === "MemberExpression" && !node.computed && node.object.type === "Identifier") {
        references.add(`${node.object.name}.${node.property.name}`);
      } else if (node.type === "ImportExpression" && node.source.type === "Literal") {
        const local = `$import${this.imports.size}`;
        this.imports.set(local, { from: node.source.value, name: "*" });
        references.add(local);
        code += `${this.#text.slice(copied, node.start)}Promise.resolve().then(() => ${local})`;
        copied = node.end;
      } else {
        if (node.type === "ImportExpression") references.add("import.computed");
        return true;
      }
      return false;
    });
    return { code: `${code}${this.#text.slice(copied, root.end)};`, references };
  }
}

/** Visits a node, and its children if `visit` returns true. The names of properties are left out. */
function walk(node, visit) {
  if (!visit(node)) return;
  for (const key in node) {
    const child = node[key];
    if (typeof child !== "object" || child === null) continue;
    if ((key === "key" || key === "property") && !node.computed) continue;
    if (child.type) walk(child, visit);
    else if (Array.isArray(child)) for (const item of child) if (item) walk(item, visit);
  }
}

function namesIn(pattern) {
  const names = [];
  walk(pattern, (node) => {
    if (node.type === "Identifier") names.push(node.name);
    if (node.type !== "AssignmentPattern") return true;
    names.push(...namesIn(node.left));
    return false;
  });
  return names;
}
