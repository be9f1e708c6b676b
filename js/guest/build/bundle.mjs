// Usage: node bundle.mjs PACKAGES OUT
//
// Bundles the guest into OUT, with the npm packages installed under PACKAGES. The chunk `main` starts the embedded engine.

import { readdirSync, rmSync } from "node:fs";
import { basename } from "node:path";
import { out, source, writeChunk } from "./chunks.mjs";
import { bundleModules } from "./modules.mjs";

rmSync(out, { recursive: true, force: true });
const catalog = await bundleModules();
await writeChunk("main", { entryPoints: [source("embedded/main.ts")], plugins: [catalog] });
for (const file of readdirSync(source("embedded/lazy"))) {
  await writeChunk(basename(file).split(".")[0], { entryPoints: [source(`embedded/lazy/${file}`)] });
}
