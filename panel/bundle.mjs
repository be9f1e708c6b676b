// Usage: node bundle.mjs PACKAGES OUT
// Builds the panel into OUT/dist, with the `node_modules` in PACKAGES, and compresses each asset in place.

import { cpSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import config from "./vite.config.mjs";

const [packages, out] = process.argv.slice(2).map((path) => resolve(path));

// Imports resolve from where the sources lie, so a copy of them goes beside the packages.
const root = join(out, "sources");
rmSync(root, { recursive: true, force: true });
for (const name of ["index.html", "src"]) {
  cpSync(new URL(name, import.meta.url), join(root, name), { recursive: true });
}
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
