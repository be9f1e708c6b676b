// Bundles the embedded engine's own code, and lists what it provides of Node.
//
// Each file in `embedded/lazy` is a chunk. An import of one is left to the running guest, which evaluates the chunk when
// one of its exports is first read.

import { readdirSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join, relative } from "node:path";
import { globals, members, modules } from "../src/embedded/provided.mjs";
import { esbuild, installed, jsonModule, source, writeChunk, writeOutput } from "./chunks.mjs";

const ROOT = source("embedded");
const LAZY = join(ROOT, "lazy");

const chunkName = (file) => `embedded.${file.replace(/\.\w+$/, "").replaceAll("/", ".")}`;
const words = (text = "") => text.split(/\s+/).filter(Boolean);

const chunkImports = {
  name: "chunk-imports",
  setup(build) {
    const external = (path) => ({ path, external: true, sideEffects: false });
    build.onResolve({ filter: /^\./ }, ({ path, importer, resolveDir }) => {
      const file = join(resolveDir, path);
      if (file.startsWith(LAZY)) {
        if (!importer.startsWith(LAZY)) return { errors: [{ text: "`main` reaches a chunk through chunk()" }] };
        return external(`pier:${chunkName(relative(LAZY, file))}`);
      }
      if (!importer.startsWith(LAZY)) return undefined;
      if (file === join(ROOT, "kernel.ts")) return external("pier:kernel");
      // A second copy of a file would have state of its own.
      return file.startsWith(ROOT) ? { errors: [{ text: "A chunk reaches `main` through kernel.ts" }] } : undefined;
    });
    // Packages written for browsers ask for npm's copies of what the guest has.
    build.onResolve({ filter: /^\w+\/$/ }, ({ path }) =>
      isBuiltin(path.slice(0, -1)) ? external(path.slice(0, -1)) : undefined,
    );
    build.onResolve({ filter: /^abort-controller$/ }, () => external(`pier:${chunkName("web/abort.ts")}`));
    // path-unified's own errors have no codes.
    build.onResolve({ filter: /^\.\/validators\.js$/ }, ({ importer }) =>
      importer.startsWith(installed("path-unified")) ? external(`pier:${chunkName("node/errors.ts")}`) : undefined,
    );
  },
};

/** For each file, its chunk and the names that it exports. */
async function partsOf(files = []) {
  const entryPoints = files.map((file) => join(LAZY, file));
  const { metafile } = await esbuild.build({ entryPoints, format: "esm", outdir: "out", write: false, metafile: true });
  return Object.values(metafile.outputs).map(({ exports }, index) => [chunkName(files[index]), exports]);
}

async function describe({ files, has, lacks, linux, whole, ...rest }) {
  const elsewhere = process.platform === "linux" ? [] : words(linux);
  const parts = (await partsOf(files)).map(([chunk, names]) => [
    chunk,
    names.filter((name) => !elsewhere.includes(name)),
  ]);
  return {
    parts,
    has: [...words(has), ...words(rest.submodule), ...parts.flatMap(([, names]) => names)],
    lacks: [...words(lacks), ...elsewhere],
    whole: whole && chunkName(whole),
    ...rest,
  };
}

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));

async function describeAll(table) {
  return Object.fromEntries(
    await Promise.all(Object.entries(table).map(async ([name, entry]) => [name, await describe(entry)])),
  );
}

const described = {
  modules: await describeAll(modules),
  globals: await describe(globals),
  members: await describeAll(members),
};

function listing({ has, lacks, member }) {
  return member ? listing(described.modules[member[0]]) : { has, lacks: lacks.map((name) => name.replace(".", "")) };
}

/** What Node has, divided into what the embedded engine `has` and `lacks`. */
export const manifest = {
  modules: mapValues(described.modules, listing),
  globals: listing(described.globals),
  members: mapValues(described.members, listing),
};

function providedModule() {
  const joined = (parts) => parts.map(([chunk, names]) => [chunk, names.join(" ")]);
  const packed = ({ parts, has, lacks, ...rest }) =>
    JSON.stringify({ parts: joined(parts), lacks: lacks.join(" "), ...rest });
  return jsonModule("pier:provided", {
    modules: mapValues(described.modules, packed),
    globals: joined(described.globals.parts),
    lackingMembers: mapValues(described.members, ({ lacks }) => lacks.join(" ")),
  });
}

/** `plugins` supply what `main` imports from the rest of the build. */
export async function bundleEmbedded(plugins) {
  const write = (name, file) =>
    writeChunk(name, { entryPoints: [file], plugins: [...plugins, providedModule(), chunkImports] });
  const files = readdirSync(LAZY, { recursive: true }).filter((file) => /\.[jt]s$/.test(file));
  await Promise.all([
    write("main", join(ROOT, "main.ts")),
    ...files.map((file) => write(chunkName(file), join(LAZY, file))),
  ]);
  writeOutput("provided.json", JSON.stringify(manifest));
}
