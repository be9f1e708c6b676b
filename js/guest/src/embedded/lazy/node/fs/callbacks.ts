// The forms of `fs` that take a callback.

import { callbackify } from "../util/index.ts";
import * as contents from "./contents.ts";
import { copyLater } from "./copy.ts";
import * as entries from "./entries.ts";
import { later, withCallback } from "./later.ts";
import * as trees from "./trees.ts";

const PROMISE_FORM = Symbol.for("nodejs.util.promisify.custom");

export const access = withCallback(entries.accessSync);
export const chmod = withCallback(entries.chmodSync);
export const chown = withCallback(entries.chownSync);
export const fchmod = withCallback(entries.fchmodSync);
export const fchown = withCallback(entries.fchownSync);
export const fstat = withCallback(entries.fstatSync);
export const futimes = withCallback(entries.futimesSync);
export const lchown = withCallback(entries.lchownSync);
export const link = withCallback(entries.linkSync);
export const lstat = withCallback(entries.lstatSync);
export const lutimes = withCallback(entries.lutimesSync);
export const mkdtemp = withCallback(entries.mkdtempSync);
export const readlink = withCallback(entries.readlinkSync);
export const rename = withCallback(entries.renameSync);
export const rmdir = withCallback(entries.rmdirSync);
export const stat = withCallback(entries.statSync);
export const symlink = withCallback(entries.symlinkSync);
export const unlink = withCallback(entries.unlinkSync);
export const utimes = withCallback(entries.utimesSync);
export const appendFile = withCallback(contents.appendFileSync);
export const copyFile = withCallback(contents.copyFileSync);
export const fdatasync = withCallback(contents.fdatasyncSync);
export const fsync = withCallback(contents.fsyncSync);
export const ftruncate = withCallback(contents.ftruncateSync);
export const open = withCallback(contents.openSync);
export const readFile = withCallback(contents.readFileSync);
export const truncate = withCallback(contents.truncateSync);
export const writeFile = withCallback(contents.writeFileSync);
export const cp = callbackify(copyLater as never);
export const mkdir = withCallback(trees.mkdirSync);
export const opendir = withCallback(trees.opendirSync);
export const readdir = withCallback(trees.readdirSync);
export const rm = withCallback(trees.rmSync);
export const realpath = Object.assign(withCallback(entries.realpathSync), {
  native: withCallback(entries.realpathSync.native),
});
export const close = (fd: number, callback: unknown = () => {}) => withCallback(contents.closeSync)(fd, callback);

export const exists = Object.assign(
  (path: string, callback: (found: boolean) => void) =>
    withCallback(entries.existsSync)(path, (_: unknown, found: boolean) => callback(found)),
  { [PROMISE_FORM]: (path: string) => later(() => entries.existsSync(path)) },
);

/** A call that moves bytes reports their count and hands the data back. */
function transfer<A extends [number, ...unknown[]]>(call: (...args: A) => number, count: string, data: string) {
  return Object.assign(
    withCallback(call, (moved, args) => [moved, args[1]]),
    {
      [PROMISE_FORM]: (...args: A) => later(() => ({ [count]: call(...args), [data]: args[1] })),
    },
  );
}

export const read = transfer(contents.readSync, "bytesRead", "buffer");
export const readv = transfer(contents.readvSync, "bytesRead", "buffers");
export const write = transfer(contents.writeSync, "bytesWritten", "buffer");
export const writev = transfer(contents.writevSync, "bytesWritten", "buffers");
