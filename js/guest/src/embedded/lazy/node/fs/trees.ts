// The synchronous calls that walk folders.

import * as nodePath from "node:path";
import * as files from "pier:native/files";
import { coded } from "../errors.ts";
import { errno, isCode } from "../system-errors.ts";
import { modeOf, nameIn, type Options, onPath, optionsOf, type Path, pathOf } from "./arguments.ts";
import { constants } from "./constants.ts";
import { Dir } from "./dir.ts";
import { existsSync, lstatSync, rmdirSync, statSync, unlinkSync } from "./entries.ts";
import { Dirent, type Stats } from "./stats.ts";

interface ListOptions extends Options {
  withFileTypes?: boolean;
  recursive?: boolean;
}

function list(folder: string, syscall: string, { recursive, encoding }: ListOptions, followLinks = false): Dirent[] {
  const entries: Dirent[] = [];
  const folders = [folder];
  for (const parent of folders) {
    for (const [name, listedType] of onPath(syscall, parent, files.list)) {
      const type = listedType === constants.S_IFMT ? (lstatSync(`${parent}/${name}`) as Stats).mode : listedType;
      const entry = new Dirent(nameIn(name, encoding), type, parent);
      entries.push(entry);
      const isFolder =
        entry.isDirectory() || (followLinks && entry.isSymbolicLink() && existsSync(`${parent}/${name}/.`));
      if (recursive && isFolder) folders.push(nodePath.join(parent, name));
    }
  }
  return entries;
}

export function readdirSync(path: Path, given?: ListOptions | string) {
  const [folder, options] = [pathOf(path), optionsOf(given)];
  if (!options.withFileTypes && !options.recursive) {
    return onPath("scandir", folder, files.list).map(([name]) => nameIn(name, options.encoding));
  }
  const entries = list(folder, "scandir", options, !options.withFileTypes);
  return options.withFileTypes
    ? entries
    : entries.map(({ name, parentPath }) => nodePath.relative(folder, `${parentPath}/${name}`));
}

export const opendirSync = (path: Path, options?: ListOptions) =>
  new Dir(pathOf(path), list(pathOf(path), "opendir", optionsOf(options)));

export function mkdirSync(
  path: Path,
  given?: { recursive?: boolean; mode?: number | string } | number | string,
): string | undefined {
  const { recursive = false, mode = 0o777 } = typeof given === "object" ? (given ?? {}) : { mode: given };
  return onPath("mkdir", path, (folder) =>
    recursive ? makeFolders(folder, modeOf(mode)) : void files.mkdir(folder, modeOf(mode)),
  );
}

/** Gives the first folder that it made. */
function makeFolders(folder: string, mode: number, hasParent = false): string | undefined {
  try {
    files.mkdir(folder, mode);
    return folder;
  } catch (thrown) {
    const parent = nodePath.dirname(folder);
    if (isCode(thrown, "ENOENT") && !hasParent && parent !== folder) {
      const first = makeFolders(parent, mode);
      const last = makeFolders(folder, mode, true);
      return first ?? last;
    }
    if (!isCode(thrown, "EEXIST") || !statSync(folder, { throwIfNoEntry: false })?.isDirectory()) throw thrown;
    return undefined;
  }
}

export function rmSync(path: Path, { recursive = false, force = false } = {}): void {
  const text = pathOf(path);
  const stats = lstatSync(text, { throwIfNoEntry: !force });
  if (!stats?.isDirectory()) {
    if (stats) unlinkSync(text);
    return;
  }
  if (!recursive) {
    const error = new Error(`Path is a directory: rm returned EISDIR (is a directory) ${text}`);
    const fields = { errno: errno.EISDIR, syscall: "rm", path: text };
    throw coded(error, "ERR_FS_EISDIR", {
      name: "SystemError",
      ...fields,
      info: { code: "EISDIR", message: "is a directory", ...fields },
    });
  }
  for (const [name] of onPath("scandir", text, files.list)) rmSync(`${text}/${name}`, { recursive, force: true });
  rmdirSync(text);
}
