// The synchronous calls that walk folders.

import * as nodePath from "node:path";
import * as files from "pier:native/files";
import { unsupported } from "../../../../runtime/errors.ts";
import { coded } from "../errors.ts";
import { errno, fileError, isCode } from "../system-errors.ts";
import { modeOf, nameIn, type Options, onPath, optionsOf, type Path, pathOf } from "./arguments.ts";
import { constants } from "./constants.ts";
import { copyFileSync } from "./contents.ts";
import { Dir } from "./dir.ts";
import { chmodSync, lstatSync, readlinkSync, rmdirSync, statSync, symlinkSync, unlinkSync, utimesSync } from "./entries.ts";
import { Dirent, type Stats } from "./stats.ts";

interface ListOptions extends Options {
  withFileTypes?: boolean;
  recursive?: boolean;
}

interface CopyOptions {
  recursive?: boolean;
  force?: boolean;
  errorOnExist?: boolean;
  dereference?: boolean;
  preserveTimestamps?: boolean;
  verbatimSymlinks?: boolean;
  filter?(from: string, to: string): unknown;
}

const IF_PRESENT = { throwIfNoEntry: false };

function list(folder: string, syscall: string, { recursive, encoding }: ListOptions): Dirent[] {
  const entries: Dirent[] = [];
  const folders = [folder];
  for (const parent of folders) {
    for (const [name, listedType] of onPath(syscall, parent, files.list)) {
      const type = listedType === constants.S_IFMT ? (lstatSync(`${parent}/${name}`) as Stats).mode : listedType;
      const entry = new Dirent(nameIn(name, encoding), type, parent);
      entries.push(entry);
      if (recursive && entry.isDirectory()) folders.push(nodePath.join(parent, name));
    }
  }
  return entries;
}

export function readdirSync(path: Path, given?: ListOptions | string) {
  const [folder, options] = [pathOf(path), optionsOf(given)];
  if (!options.withFileTypes && !options.recursive) {
    return onPath("scandir", folder, files.list).map(([name]) => nameIn(name, options.encoding));
  }
  const entries = list(folder, "scandir", options);
  return options.withFileTypes ? entries : entries.map(({ name, parentPath }) => nodePath.relative(folder, `${parentPath}/${name}`));
}

export const opendirSync = (path: Path, options?: ListOptions) => new Dir(pathOf(path), list(pathOf(path), "opendir", optionsOf(options)));

export function mkdirSync(path: Path, given?: { recursive?: boolean; mode?: number | string } | number | string): string | undefined {
  const { recursive = false, mode = 0o777 } = typeof given === "object" ? (given ?? {}) : { mode: given };
  return onPath("mkdir", path, (folder) => (recursive ? makeFolders(folder, modeOf(mode)) : void files.mkdir(folder, modeOf(mode))));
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
    if (!isCode(thrown, "EEXIST") || !statSync(folder, IF_PRESENT)?.isDirectory()) throw thrown;
    return undefined;
  }
}

export function rmSync(path: Path, { recursive = false, force = false } = {}): void {
  const text = pathOf(path);
  const stats = lstatSync(text, { throwIfNoEntry: !force });
  if (!stats?.isDirectory()) return stats && unlinkSync(text);
  if (!recursive) {
    const error = new Error(`Path is a directory: rm returned EISDIR (is a directory) ${text}`);
    throw coded(error, "ERR_FS_EISDIR", { errno: errno.EISDIR, syscall: "rm", path: text });
  }
  for (const [name] of onPath("scandir", text, files.list)) rmSync(`${text}/${name}`, { recursive, force: true });
  return rmdirSync(text);
}

export function cpSync(src: Path, dest: Path, options: CopyOptions = {}): void {
  const [from, to] = [pathOf(src, "src"), pathOf(dest, "dest")];
  if (nodePath.resolve(to).startsWith(`${nodePath.resolve(from)}/`)) {
    throw coded(new Error(`Cannot copy ${from} to a subdirectory of self ${to}`), "ERR_FS_CP_EINVAL");
  }
  copyEntry(from, to, options);
}

function copyEntry(from: string, to: string, options: CopyOptions): void {
  const wanted = options.filter ? options.filter(from, to) : true;
  if (wanted instanceof Promise) throw unsupported("an asynchronous filter in fs.cp on the embedded engine");
  if (!wanted) return;
  const look = options.dereference ? statSync : lstatSync;
  const [source, target] = [look(from) as Stats, look(to, IF_PRESENT)];
  if (target?.ino === source.ino && target.dev === source.dev) {
    throw coded(new Error(`src and dest cannot be the same ${to}`), "ERR_FS_CP_EINVAL");
  }
  if (target && source.isDirectory() !== target.isDirectory()) {
    const [kind, code] = source.isDirectory() ? [`non-directory ${to} with directory`, "DIR_TO_NON_DIR"] : [`directory ${to} with non-directory`, "NON_DIR_TO_DIR"];
    throw coded(new Error(`Cannot overwrite ${kind} ${from}`), `ERR_FS_CP_${code}`);
  }
  if (source.isDirectory()) {
    if (!options.recursive) throw coded(new Error(`Recursive option not enabled, cannot copy a directory: ${from}/`), "ERR_FS_EISDIR");
    mkdirSync(to, { recursive: true });
    for (const name of readdirSync(from)) copyEntry(nodePath.join(from, name as string), nodePath.join(to, name as string), options);
    if (!target && statSync(to)?.mode !== source.mode) chmodSync(to, source.mode);
  } else if (!target || (options.force ?? true)) {
    if (target) unlinkSync(to);
    else mkdirSync(nodePath.dirname(to), { recursive: true });
    copyFileOrLink(from, to, source, options);
  } else if (options.errorOnExist) {
    throw coded(fileError(errno.EEXIST, "cp", to), "ERR_FS_CP_EEXIST");
  }
}

function copyFileOrLink(from: string, to: string, source: Stats, options: CopyOptions): void {
  if (source.isSymbolicLink()) {
    const link = readlinkSync(from) as string;
    symlinkSync(options.verbatimSymlinks ? link : nodePath.resolve(nodePath.dirname(from), link), to);
  } else {
    copyFileSync(from, to);
    if (options.preserveTimestamps) utimesSync(to, source.atimeMs / 1000, source.mtimeMs / 1000);
  }
}
