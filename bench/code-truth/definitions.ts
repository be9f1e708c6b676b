// The ground truth: definitions as the TypeScript compiler reads them.

import { globSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import ts from "typescript";

export interface Definition {
  name: string;
  /** Its class, or else its module. */
  container: string;
  file: string;
  /** The lines of each declaration: overloads are one definition, as are a type and a value of one name. */
  spans: [first: number, last: number][];
}

/** Every top-level function, class, interface, type, enum and variable, and every method of those classes. */
export function definitions(root: string): Definition[] {
  const found = new Map<string, Definition>();
  for (const file of globSync("**/*.ts", { cwd: root }).sort()) {
    const source = ts.createSourceFile(file, readFileSync(join(root, file), "utf8"), ts.ScriptTarget.Latest);
    const line = (position: number) => source.getLineAndCharacterOfPosition(position).line + 1;
    const add = (node: ts.NamedDeclaration, container = basename(file, ".ts")) => {
      if (!node.name || !ts.isIdentifier(node.name)) return;
      const key = `${file} ${container} ${node.name.text}`;
      const definition = found.get(key) ?? { name: node.name.text, container, file, spans: [] };
      definition.spans.push([line(node.getStart(source)), line(node.name.end)]);
      found.set(key, definition);
    };
    for (const node of source.statements) {
      if (ts.isVariableStatement(node)) {
        for (const variable of node.declarationList.declarations) add(variable);
      } else if (ts.isClassDeclaration(node)) {
        add(node);
        for (const method of node.members.filter(ts.isMethodDeclaration)) add(method, node.name?.text);
      } else if (
        ts.isFunctionDeclaration(node) ||
        ts.isInterfaceDeclaration(node) ||
        ts.isTypeAliasDeclaration(node) ||
        ts.isEnumDeclaration(node)
      ) {
        add(node);
      }
    }
  }
  return [...found.values()];
}

/** `count` distinct items, the same ones for the same seed. */
export function sample<Item>(items: Item[], count: number, seed: number): Item[] {
  let state = seed;
  const rest = [...items];
  return Array.from({ length: count }).flatMap(() => {
    state = (state * 48_271) % 2_147_483_647;
    return rest.splice(state % rest.length, 1);
  });
}
