// What the parts of the build share.
//
// A chunk is a module whose default export takes a `require` function and returns the chunk's exports. The build script
// compiles each to bytecode, and the guest evaluates it on first use.

import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const [packages, out] = process.argv.slice(2).map((path) => resolve(path));
export const esbuild = createRequire(join(packages, "package.json"))("esbuild");
export const source = (path) => fileURLToPath(new URL(`../src/${path}`, import.meta.url));
export const installed = (path) => join(packages, "node_modules", path);

export const shared = { bundle: true, write: false, metafile: true, logLevel: "error", absWorkingDir: packages };

/** Whether a chunk may `require` this when it runs. */
const isRuntimeImport = (path) => path === "typebox" || path.startsWith("pier:") || isBuiltin(path);

/** Takes packages from PACKAGES alone. One that is not installed is an error only if the chunk still needs it. */
export const pinnedPackages = {
  name: "pinned-packages",
  setup(build) {
    build.onResolve({ filter: /^[^./#]/ }, async ({ path, kind, pluginData }) => {
      if (pluginData) return undefined;
      const name = path.match(/^(@[^/]+\/)?[^/]+/)[0];
      if (isRuntimeImport(path) || !existsSync(installed(name))) return { path, external: true, sideEffects: false };
      const found = await build.resolve(path, { kind, resolveDir: packages, pluginData: true });
      return { path: found.path, errors: found.errors, sideEffects: false };
    });
  },
};

/** Writes a file under OUT, which Rust finds at `$OUT_DIR/bundle`. */
export function writeOutput(path, content) {
  mkdirSync(dirname(join(out, path)), { recursive: true });
  writeFileSync(join(out, path), content);
}

/** `external` lists more specifiers that the chunk may require. The other options are esbuild's. */
export async function writeChunk(name, { plugins = [], external = [], ...options }) {
  const { outputFiles, metafile } = await esbuild.build({
    ...shared,
    ...options,
    plugins: [...plugins, pinnedPackages],
    format: "cjs",
    target: "es2024",
    supported: { "dynamic-import": false },
    minifySyntax: true,
    legalComments: "none",
  });
  const [{ imports }] = Object.values(metafile.outputs);
  const stray = imports.find(({ path }) => !isRuntimeImport(path) && !external.includes(path));
  if (stray) throw new Error(`The chunk ${name} needs ${stray.path}, which js/guest/package.json does not list.`);
  const code = `export default (require) => { var module = {};\n${outputFiles[0].text}return module.exports; };\n`;
  writeOutput(`chunks/${name}.js`, code);
}

/** A plugin that makes `value` importable as `specifier`. */
export function jsonModule(specifier, value) {
  const filter = new RegExp(`^${specifier}$`);
  return {
    name: specifier,
    setup(build) {
      build.onResolve({ filter }, ({ path }) => ({ path, namespace: "pier" }));
      build.onLoad({ filter, namespace: "pier" }, () => ({ contents: JSON.stringify(value), loader: "json" }));
    },
  };
}
