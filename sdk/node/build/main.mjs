// Builds dist/, installing what that takes. `npm pack` runs it.

import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
// Standard output is npm's, for the tarball's name.
const run = (program, words, cwd) => execFileSync(program, words, { cwd, stdio: ["ignore", 2, 2] });

/** Installs the lockfile of `source` in `folder`, unless it is there. */
function install(source, folder) {
  const [lock, mark] = [join(source, "package-lock.json"), join(folder, "node_modules/.installed-lock.json")];
  if (existsSync(mark) && readFileSync(mark).equals(readFileSync(lock))) return;
  if (source !== folder) {
    mkdirSync(folder, { recursive: true });
    for (const name of ["package.json", "package-lock.json"]) cpSync(join(source, name), join(folder, name));
  }
  // `npm pack --dry-run` and `--prefix` would otherwise reach this npm too.
  const flags = ["--include=dev", "--include=optional", "--dry-run=false", `--prefix=${folder}`];
  run("npm", ["ci", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error", ...flags], folder);
  cpSync(lock, mark);
}

const [packages, chunks] = [join(root, "node_modules/.guest"), join(root, "node_modules/.chunks")];
install(root, root);
install(join(root, "../../js/guest"), packages);
for (const stale of [join(root, "dist"), chunks]) rmSync(stale, { recursive: true, force: true });
run(process.execPath, [join(root, "build/bundle.mjs"), packages, chunks], root);
