// Rewrites package-lock.json after a change to package.json.
//
// The bundle takes a few files from Pi's packages, whose dependencies come to hundreds of megabytes. So the lockfile
// keeps only what package.json lists, with esbuild's binaries. A package that a bundled file imports must be listed.

import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";

const root = new URL("..", import.meta.url);
const file = new URL("package-lock.json", root);

rmSync(file, { force: true });
execFileSync("npm", ["install", "--package-lock-only", "--ignore-scripts", "--no-audit", "--no-fund"], {
  cwd: root,
  stdio: "inherit",
});

const lock = JSON.parse(readFileSync(file, "utf8"));
const binaries = lock.packages["node_modules/esbuild"].optionalDependencies;
const packages = { "": lock.packages[""] };
for (const name of Object.keys({ ...lock.packages[""].dependencies, ...binaries }).sort()) {
  const { version, integrity, license, optional, os, cpu } = lock.packages[`node_modules/${name}`];
  const optionalDependencies = name === "esbuild" ? binaries : undefined;
  packages[`node_modules/${name}`] = { version, integrity, license, optional, os, cpu, optionalDependencies };
}
writeFileSync(file, `${JSON.stringify({ ...lock, packages }, null, 2)}\n`);
