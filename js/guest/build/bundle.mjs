// Usage: node bundle.mjs PACKAGES OUT
//
// Bundles the embedded guest into OUT, with the npm packages installed under PACKAGES. Each file is a chunk: a module
// whose default export takes a `require` function and returns the chunk's exports. `main` starts the guest.

import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { modules } from "../src/modules/table.mjs";

const [packages, out] = process.argv.slice(2).map((path) => resolve(path));
const esbuild = createRequire(join(packages, "package.json"))("esbuild");
const source = (path) => fileURLToPath(new URL(`../src/${path}`, import.meta.url));
const installed = (path) => join(packages, "node_modules", path);

/** What a chunk may `require` when it runs. */
const runtimeImports = ["pier:native", "typebox"];

const shared = { bundle: true, write: false, metafile: true, logLevel: "error", absWorkingDir: packages };

/** Takes packages from PACKAGES alone. One that is not installed is an error only if the chunk still needs it. */
const pinnedPackages = {
  name: "pinned-packages",
  setup(build) {
    build.onResolve({ filter: /^[^./]/ }, async ({ path, kind, pluginData }) => {
      if (pluginData) return undefined;
      const name = path.match(/^(@[^/]+\/)?[^/]+/)[0];
      if (runtimeImports.includes(path) || !existsSync(installed(name))) {
        return { path, external: true, sideEffects: false };
      }
      const found = await build.resolve(path, { kind, resolveDir: packages, pluginData: true });
      return { path: found.path, errors: found.errors, sideEffects: false };
    });
  },
};

async function writeChunk(name, { plugins = [], ...options }) {
  const { outputFiles, metafile } = await esbuild.build({
    ...shared,
    ...options,
    plugins: [...plugins, pinnedPackages],
    format: "cjs",
    target: "es2024",
    minifySyntax: true,
    legalComments: "none",
  });
  const [{ imports }] = Object.values(metafile.outputs);
  const stray = imports.find(({ path }) => !runtimeImports.includes(path));
  if (stray) throw new Error(`The chunk ${name} needs ${stray.path}, which js/guest/package.json does not list.`);
  const code = `export default (require) => { var module = {};\n${outputFiles[0].text}return module.exports; };\n`;
  writeFileSync(join(out, `${name}.js`), code);
}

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

async function catalogPlugin() {
  const table = Object.entries(modules);
  const described = await Promise.all(table.map(async ([id, module]) => [id, await describeModule(module)]));
  const specifiers = table.flatMap(([id, module]) => (module.specifiers ?? []).map((specifier) => [specifier, id]));
  const catalog = { modules: Object.fromEntries(described), specifiers: Object.fromEntries(specifiers) };
  return {
    name: "catalog",
    setup(build) {
      build.onResolve({ filter: /^pier:catalog$/ }, ({ path }) => ({ path, namespace: "pier" }));
      build.onLoad({ filter: /./, namespace: "pier" }, () => ({ contents: JSON.stringify(catalog), loader: "json" }));
    },
  };
}

rmSync(out, { recursive: true, force: true });
mkdirSync(out, { recursive: true });
await writeChunk("main", { entryPoints: [source("embedded/main.ts")], plugins: [await catalogPlugin()] });
for (const file of readdirSync(source("embedded/lazy"))) {
  await writeChunk(basename(file).split(".")[0], { entryPoints: [source(`embedded/lazy/${file}`)] });
}
