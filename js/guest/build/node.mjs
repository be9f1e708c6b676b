// Bundles the Node engine, and lists what the embedded engine lacks. It reads what the other parts have written.

import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { unavailable } from "../src/modules/table.mjs";
import { esbuild, out, pinnedPackages, shared, source, writeOutput } from "./chunks.mjs";

const read = (path) => readFileSync(join(out, path), "utf8");

/** `catalog` is the plugin that `bundleModules` returns. */
export async function bundleNode(catalog) {
  const [boot, main] = await Promise.all([
    bundle("node/boot.ts", { target: "node12", minify: true }),
    bundle("node/main.ts", { target: "node20", plugins: [scriptsOfBoot, catalog, pinnedPackages] }),
  ]);
  writeOutput("node/boot.js", `(() => { ${boot} })()`);
  const modules = readdirSync(join(out, "chunks")).filter((file) => file.startsWith("m-"));
  writeChunks([
    ["pier", `(require) => { var module = {};\n${main}return module.exports; }`],
    ...modules.map((file) => [basename(file, ".js"), read(`chunks/${file}`).replace("export default ", "")]),
  ]);
  writeOutput("abilities.txt", `\n${[...abilities()].join("\n")}\n`);
}

async function bundle(entry, options) {
  const built = await esbuild.build({ ...shared, ...options, entryPoints: [source(entry)], platform: "node" });
  return built.outputFiles[0].text;
}

const scriptsOfBoot = {
  name: "scripts-of-boot",
  setup: (build) => build.onResolve({ filter: /^\.\/scripts\.ts$/ }, () => ({ path: "pier:scripts", external: true })),
};

function writeChunks(chunks) {
  const scripts = chunks.map(([, code]) => `"use strict"; ${code}\n`);
  let end = 0;
  const places = chunks.map(([name], index) => {
    const start = end;
    end += Buffer.byteLength(scripts[index]);
    return `\n${name} ${start} ${end}`;
  });
  writeOutput("node/chunks.js", scripts.join(""));
  writeOutput("node/chunks.txt", places.join(""));
}

/** Objects that can also be reached as a member of a module: the module, the member, and the object's own name. */
const ALIASES = [
  ["fs", "promises", "fs/promises"],
  ["path", "posix", "path"],
  ["crypto", "webcrypto", "globalThis.crypto"],
  ["crypto", "subtle", "globalThis.crypto.subtle"],
  ["crypto", "webcrypto.subtle", "globalThis.crypto.subtle"],
];

/**
 * The lines by which `auto` chooses an engine: `supplied SPECIFIER` for Pi's modules, `builtin NAME` for those of
 * Node's that the embedded engine has, `lacks MODULE PATH` for a member that only Node has, and `unavailable NAME`
 * for an export of Pi's that neither has.
 */
function* abilities() {
  for (const [specifier, names] of Object.entries(JSON.parse(read("supplied.json")))) {
    yield `supplied ${specifier}`;
    yield* names.map((name) => `lacks ${specifier} ${name}`);
  }
  for (const name of Object.values(unavailable).flat()) yield `unavailable ${name}`;
  const { modules, globals, members } = JSON.parse(read("provided.json"));
  const lacks = (module, prefix, object) => object?.lacks.map((name) => `lacks ${module} ${prefix}${name}`) ?? [];
  for (const [name, module] of Object.entries(modules)) yield* [`builtin ${name}`, ...lacks(name, "", module)];
  yield* lacks("globalThis", "", globals);
  for (const [name, object] of Object.entries(members)) yield* lacks("globalThis", `${name}.`, object);
  // The embedded engine has it, but it names Pier, and those who read it mean to start Node.
  yield* ["lacks process execPath", "lacks globalThis process.execPath"];
  for (const [module, member, name] of ALIASES) {
    yield* lacks(module, `${member}.`, modules[name] ?? members[name.replace("globalThis.", "")]);
  }
}
