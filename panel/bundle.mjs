// Usage: node bundle.mjs PACKAGES OUT [FOLDER]...
// Builds the panel into OUT/dist, with the `node_modules` in PACKAGES, and compresses each asset in place.
// Each FOLDER holds a crate's part of the panel, and is given from the repository's root.

import { cpSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import config from "./vite.config.mjs";

const [packages, out] = process.argv.slice(2, 4).map((path) => resolve(path));

// Imports resolve from where the sources lie, so a copy of them goes beside the packages.
const copy = join(out, "sources");
rmSync(copy, { recursive: true, force: true });
for (const path of ["panel/index.html", "panel/src", ...process.argv.slice(4)]) {
  cpSync(new URL(`../${path}`, import.meta.url), join(copy, path), { recursive: true });
}
const root = join(copy, "panel");
symlinkSync(join(packages, "node_modules"), join(root, "node_modules"));

const { build } = await import(pathToFileURL(createRequire(join(packages, "package.json")).resolve("vite")).href);
const outDir = join(out, "dist");
await build({
  ...config,
  root,
  configFile: false,
  logLevel: "error",
  build: { ...config.build, outDir, emptyOutDir: true },
});

for (const name of readdirSync(join(outDir, "assets"))) {
  const file = join(outDir, "assets", name);
  writeFileSync(file, gzipSync(readFileSync(file), { level: 9 }));
}
