// Usage: node bundle.mjs PACKAGES OUT, as for the guest's own build, whose parts this uses.

import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { esbuild, installed, out, packages, pinnedPackages } from "../../../js/guest/build/chunks.mjs";
import { bundleModules } from "../../../js/guest/build/modules.mjs";
import { writeTypes } from "./types.mjs";

const own = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const entryPoints = [own("src/index.ts"), own("src/pi.ts")];
const { version } = JSON.parse(readFileSync(own("package.json"), "utf8"));

mkdirSync(own("dist"));
await esbuild.build({
  entryPoints,
  outdir: own("dist"),
  plugins: [await bundleModules(), pinnedPackages],
  define: { PACKAGE_VERSION: JSON.stringify(version) },
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node20",
  logLevel: "error",
});
writeModules();
writeLicenses();
writeTypes(entryPoints, { repository: own("../.."), packages, out: own("dist/types") });
for (const name of ["index", "pi"]) {
  writeFileSync(own(`dist/${name}.d.ts`), `export * from "./types/sdk/node/src/${name}.js";\n`);
}

/** Pi's helpers, which are loaded only once an extension needs one. */
function writeModules() {
  const entry = (file) => {
    const code = readFileSync(join(out, "chunks", file), "utf8").replace("export default ", "");
    return `exports[${JSON.stringify(basename(file, ".js"))}] = ${code}`;
  };
  const chunks = readdirSync(join(out, "chunks")).filter((file) => file.startsWith("m-"));
  writeFileSync(own("dist/modules.cjs"), ['"use strict";', ...chunks.map(entry)].join("\n"));
}

function writeLicenses() {
  const notice = (name) => {
    const { version, license } = JSON.parse(readFileSync(installed(`${name}/package.json`), "utf8"));
    const file = readdirSync(installed(name)).find((file) => /^licen[cs]e/i.test(file));
    return `${name} ${version} (${license})\n\n${file ? readFileSync(installed(`${name}/${file}`), "utf8") : ""}`;
  };
  const { dependencies } = JSON.parse(readFileSync(join(packages, "package.json"), "utf8"));
  const notices = Object.keys(dependencies).filter((name) => existsSync(installed(name)));
  const all = [readFileSync(own("../../LICENSE"), "utf8"), "The bundles and types may hold parts of these packages:"];
  writeFileSync(own("dist/LICENSES.txt"), [...all, ...notices.map(notice)].join("\n\n"));
}
