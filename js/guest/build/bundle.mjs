// Usage: node bundle.mjs PACKAGES OUT
//
// Bundles the guest into OUT, with the npm packages installed under PACKAGES. The chunk `main` starts the embedded engine.

import { rmSync } from "node:fs";
import { out } from "./chunks.mjs";
import { bundleEmbedded } from "./embedded.mjs";
import { bundleModules } from "./modules.mjs";
import { bundleNode } from "./node.mjs";

rmSync(out, { recursive: true, force: true });
const catalog = await bundleModules();
await bundleEmbedded([catalog]);
await bundleNode(catalog);
