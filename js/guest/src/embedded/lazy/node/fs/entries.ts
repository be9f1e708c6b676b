// The synchronous calls on names and their metadata.

import * as nodePath from "node:path";
import { random } from "pier:native/crypto";
import * as files from "pier:native/files";
import { integer } from "../errors.ts";
import { fileError, isCode } from "../system-errors.ts";
import {
  attempt,
  modeOf,
  nameIn,
  type Options,
  onDescriptor,
  onPath,
  optionsOf,
  ownerOf,
  type Path,
  pathOf,
  secondsOf,
  type Time,
} from "./arguments.ts";
import { Stats } from "./stats.ts";

interface StatOptions {
  bigint?: boolean;
  throwIfNoEntry?: boolean;
}

const NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

function stat(syscall: "stat" | "lstat", path: Path, options?: StatOptions): Stats | undefined {
  const text = pathOf(path);
  try {
    return new Stats((syscall === "stat" ? files.stat : files.lstat)(text), options?.bigint);
  } catch (thrown) {
    if (options?.throwIfNoEntry === false && (isCode(thrown, "ENOENT") || isCode(thrown, "ENOTDIR"))) return undefined;
    throw fileError(thrown, syscall, text);
  }
}

export const statSync = (path: Path, options?: StatOptions) => stat("stat", path, options);
export const lstatSync = (path: Path, options?: StatOptions) => stat("lstat", path, options);
export const fstatSync = (fd: number, options?: StatOptions) =>
  new Stats(onDescriptor("fstat", fd, files.fstat), options?.bigint);

export function existsSync(path: Path): boolean {
  try {
    files.access(pathOf(path), 0);
    return true;
  } catch {
    return false;
  }
}

export const accessSync = (path: Path, mode?: number) =>
  onPath("access", path, (text) => files.access(text, integer(mode ?? 0, "mode", 0, 7)));
export const unlinkSync = (path: Path) => onPath("unlink", path, files.unlink);
export const rmdirSync = (path: Path) => onPath("rmdir", path, files.rmdir);

function onPair(syscall: string, call: typeof files.link, paths: Record<string, Path>): void {
  const [from = "", to = ""] = Object.entries(paths).map(([name, path]) => pathOf(path, name));
  attempt(() => call(from, to), syscall, from, to);
}

export const renameSync = (oldPath: Path, newPath: Path) => onPair("rename", files.rename, { oldPath, newPath });
export const linkSync = (existingPath: Path, newPath: Path) => onPair("link", files.link, { existingPath, newPath });
export const symlinkSync = (target: Path, path: Path) => onPair("symlink", files.symlink, { target, path });

export function readlinkSync(path: Path, options?: Options | string) {
  return nameIn(onPath("readlink", path, files.readlink), optionsOf(options).encoding);
}

/** Node's own form looks at each part of the path, and its error names the first that fails. */
export function realpathSync(path: Path, options?: Options | string) {
  const text = pathOf(path);
  const absolute = nodePath.resolve(text);
  try {
    return nameIn(files.realpath(absolute), optionsOf(options).encoding);
  } catch (thrown) {
    if (absolute !== "/") {
      const entry = nodePath.join(realpathSync(nodePath.dirname(absolute)) as string, nodePath.basename(absolute));
      lstatSync(entry);
      statSync(entry);
    }
    throw fileError(thrown, "realpath", text);
  }
}
realpathSync.native = (path: Path, options?: Options | string) =>
  nameIn(onPath("realpath", path, files.realpath), optionsOf(options).encoding);

export function mkdtempSync(prefix: Path, options?: Options | string) {
  const start = pathOf(prefix, "prefix");
  for (;;) {
    const path = start + Array.from(random(6), (byte) => NAME_CHARACTERS[byte % NAME_CHARACTERS.length]).join("");
    try {
      files.mkdir(path, 0o700);
      return nameIn(path, optionsOf(options).encoding);
    } catch (thrown) {
      if (!isCode(thrown, "EEXIST")) throw fileError(thrown, "mkdtemp", `${start}XXXXXX`);
    }
  }
}

export const chmodSync = (path: Path, mode: unknown) =>
  onPath("chmod", path, (text) => files.chmod(text, modeOf(mode)));
export const fchmodSync = (fd: number, mode: unknown) =>
  onDescriptor("fchmod", fd, () => files.fchmod(fd, modeOf(mode)));

const owners = (uid: number, gid: number) => [ownerOf(uid, "uid"), ownerOf(gid, "gid")] as const;

export const chownSync = (path: Path, uid: number, gid: number) =>
  onPath("chown", path, (text) => files.chown(text, ...owners(uid, gid)));
export const lchownSync = (path: Path, uid: number, gid: number) =>
  onPath("lchown", path, (text) => files.lchown(text, ...owners(uid, gid)));
export const fchownSync = (fd: number, uid: number, gid: number) =>
  onDescriptor("fchown", fd, () => files.fchown(fd, ...owners(uid, gid)));

const times = (atime: Time, mtime: Time) => [secondsOf(atime), secondsOf(mtime)] as const;

export const utimesSync = (path: Path, atime: Time, mtime: Time) =>
  onPath("utime", path, (text) => files.utimes(text, ...times(atime, mtime), true));
export const lutimesSync = (path: Path, atime: Time, mtime: Time) =>
  onPath("lutime", path, (text) => files.utimes(text, ...times(atime, mtime), false));
export const futimesSync = (fd: number, atime: Time, mtime: Time) =>
  onDescriptor("futime", fd, () => files.futimes(fd, ...times(atime, mtime)));
