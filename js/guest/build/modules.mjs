// Bundles the modules that Pi's loader supplies.

import { basename } from "node:path";
import { modules } from "../src/modules/table.mjs";
import { esbuild, installed, jsonModule, packages, shared, source, writeChunk } from "./chunks.mjs";

function memoize(compute) {
  const results = new Map();
  return (key) => results.get(key) ?? results.set(key, compute(key)).get(key);
}

const exportsOf = memoize(async (file) => {
  const options = { entryPoints: [installed(file)], format: "esm", packages: "external", loader: { ".json": "empty" } };
  const { metafile } = await esbuild.build({ ...shared, ...options });
  return Object.values(metafile.outputs)[0].exports;
});

let parts = 0;
const bundlePart = memoize(async (part) => {
  const [file, ...listed] = part;
  const chunk = `${basename(file).split(".")[0]}-${parts++}`;
  const names = listed.length > 0 ? listed : await exportsOf(file);
  const contents = `export { ${names.join(", ")} } from ${JSON.stringify(installed(file))};`;
  await writeChunk(chunk, { stdin: { contents, resolveDir: packages }, inject: [source("modules/buffer.ts")] });
  return { chunk, names };
});

async function describeModule({ entry, parts = [], namespaces = {} }) {
  const spaced = (names) => ` ${names.join(" ")} `;
  const [names, ...chunks] = await Promise.all([exportsOf(entry), ...parts.map(bundlePart)]);
  return {
    names: spaced([...new Set([...names, ...Object.keys(namespaces)])]),
    chunks: chunks.map(({ chunk, names }) => [chunk, spaced(names)]),
    namespaces,
  };
}

/** Writes the chunks, and gives the plugin that supplies `pier:catalog`. */
export async function bundleModules() {
  const table = Object.entries(modules);
  const described = await Promise.all(table.map(async ([id, module]) => [id, await describeModule(module)]));
  const specifiers = table.flatMap(([id, module]) => (module.specifiers ?? []).map((specifier) => [specifier, id]));
  const catalog = { modules: Object.fromEntries(described), specifiers: Object.fromEntries(specifiers) };
  return jsonModule("pier:catalog", catalog);
}
