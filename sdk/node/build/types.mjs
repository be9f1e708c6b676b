// Writes the declarations of the entry points and of all that they name, Pi's included. So a program has Pi's types
// without Pi, whose dependencies come to hundreds of megabytes.

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import ts from "typescript";

/** Any other package stays an import, and its types are `any` where it is not installed. */
const COPIED = /^(\.|@earendil-works\/|@standard-schema\/)/;
const OPTIONS = { module: ts.ModuleKind.NodeNext, target: ts.ScriptTarget.ES2022, stripInternal: true };

export function writeTypes(entryPoints, { repository, packages, out }) {
  const placeOf = (file) => {
    const within = file.includes("/node_modules/") ? file.split("/node_modules/").at(-1) : relative(repository, file);
    return join(out, within.replace(/(\.d)?\.ts$/, ".d.ts"));
  };
  const files = new Set(entryPoints);
  for (const file of files) {
    let text = declarationsOf(file);
    for (const { fileName, pos } of ts.preProcessFile(text).importedFiles.reverse()) {
      const importer = fileName.startsWith("@earendil-works/") ? join(packages, "index.ts") : file;
      const target = COPIED.test(fileName) ? resolve(fileName, importer) : undefined;
      // The model catalog's JSON is most of what Pi's types name, and no extension's types depend on it.
      if (!target?.endsWith(".ts")) continue;
      files.add(target);
      const path = `./${relative(dirname(placeOf(file)), placeOf(target))}`.replace(/\.d\.ts$/, ".js");
      text = text.slice(0, pos + 1) + path + text.slice(pos + 1 + fileName.length);
    }
    mkdirSync(dirname(placeOf(file)), { recursive: true });
    writeFileSync(placeOf(file), text);
  }
}

function resolve(specifier, importer) {
  const found = ts.resolveModuleName(specifier, importer, OPTIONS, ts.sys, undefined, undefined, ts.ModuleKind.ESNext);
  return found.resolvedModule?.resolvedFileName;
}

function declarationsOf(file) {
  const source = readFileSync(file, "utf8");
  if (file.endsWith(".d.ts")) return `// @ts-nocheck\n${source.replace(/^\/\/# sourceMappingURL=.*/m, "")}`;
  const { outputText, diagnostics } = ts.transpileDeclaration(source, { fileName: file, compilerOptions: OPTIONS });
  const [problem] = diagnostics;
  if (problem) throw new Error(`${file}: ${ts.flattenDiagnosticMessageText(problem.messageText, "\n")}`);
  return outputText;
}
