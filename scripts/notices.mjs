// Usage: node scripts/notices.mjs
//
// Prints the licence notices of the crates and npm packages that go into the pier binary, from the packages' own files.
// The npm packages are read where a build of any profile has installed them.

import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const NOTICE = /(^|[-_.])(licen[cs]es?|unlicense|copying|copyright|notices?)([-_.]|$)/i;
const CODE = /\.(rs|[cm]?[jt]s|json|map|toml|yml|py|sh|[ch])$/;
const NOT_SHIPPED = new Set(["node_modules", "tests", "test", "examples", "benches"]);

const read = (file) => readFileSync(file, "utf8");
const run = (program, ...words) => execFileSync(program, words, { cwd: root, encoding: "utf8", maxBuffer: 2 ** 28 });

/** What the binary depends on, without what only build scripts and tests use. */
function crates({ packages, resolve }) {
  const nodes = new Map(resolve.nodes.map((node) => [node.id, node]));
  const reached = new Set([packages.find(({ name }) => name === "pier-cli").id]);
  for (const id of reached) {
    for (const { pkg, dep_kinds } of nodes.get(id).deps) if (dep_kinds.some(({ kind }) => !kind)) reached.add(pkg);
  }
  return packages
    .filter(({ id, source }) => source && reached.has(id))
    .map((crate) => ({ ...crate, kind: "crate", folder: dirname(crate.manifest_path) }));
}

/** All that the build installs for `project`, except for the bundlers' optional binaries. */
function npmPackages(project, target) {
  const lock = read(join(root, project, "package-lock.json"));
  const installed = (existsSync(target) ? readdirSync(target) : [])
    .map((name) => join(target, name, "package-lock.json"))
    .find((file) => existsSync(file) && read(file) === lock);
  if (!installed) throw new Error(`${target} lacks the npm packages of ${project}: run cargo build first`);
  return Object.entries(JSON.parse(lock).packages)
    .filter(([path, { dev, optional, devOptional }]) => path && !dev && !optional && !devOptional)
    .map(([path]) => {
      const folder = join(dirname(installed), path);
      const { name, version, license, author, repository } = JSON.parse(read(join(folder, "package.json")));
      const authors = author ? [author.name ?? author] : [];
      return { kind: "npm", name, version, license, authors, repository: repository?.url ?? repository, folder };
    });
}

/** At any depth, since a package may carry another project's sources. */
function noticeFiles(folder, isAllNotices = false) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const [path, isNotice] = [join(folder, entry.name), isAllNotices || NOTICE.test(entry.name)];
    if (entry.isDirectory()) return NOT_SHIPPED.has(entry.name) ? [] : noticeFiles(path, isNotice);
    return isNotice && !CODE.test(entry.name) ? [path] : [];
  });
}

const host = run("rustc", "--print", "host-tuple").trim();
const metadata = JSON.parse(run("cargo", "metadata", "--format-version=1", "--locked", `--filter-platform=${host}`));
const npm = ["js/guest", "panel"].flatMap((project) => npmPackages(project, metadata.target_directory));
const packages = new Map([...crates(metadata), ...npm].map((it) => [`${it.name} ${it.version} (${it.kind})`, it]));

/** Each distinct text, with its number. */
const texts = new Map();
const entries = [...packages.keys()].sort().map((title) => {
  const { license, authors, repository, folder } = packages.get(title);
  const files = noticeFiles(folder).sort();
  if (!license && !files.length) throw new Error(`${title} states no licence`);
  const lines = files.map((file) => {
    const text = read(file).replaceAll("\r\n", "\n").trimEnd();
    if (!texts.has(text)) texts.set(text, texts.size + 1);
    return `${relative(folder, file)}: text ${texts.get(text)}`;
  });
  if (!files.length)
    lines.push(["It has no licence file, so the licence's standard text applies", ...authors].join(". Author: "));
  return [`${title}: ${license ?? "see its texts"}`, repository, ...lines].filter(Boolean).join("\n  ");
});

console.log("Pier is built with the Rust standard library (MIT OR Apache-2.0) and the packages below.");
console.log(`The texts of their licences and notices follow the list.\n\n${entries.join("\n\n")}`);
for (const [text, number] of texts) console.log(`\n======== Text ${number} ========\n\n${text}`);
