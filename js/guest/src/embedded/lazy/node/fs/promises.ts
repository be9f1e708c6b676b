// `fs/promises`.

import { fileError, type SystemError } from "../system-errors.ts";
import { type Options, optionsOf, type Path, pathOf } from "./arguments.ts";
import * as contents from "./contents.ts";
import * as entries from "./entries.ts";
import { FileHandle } from "./handle.ts";
import { later, withPromise } from "./later.ts";
import * as trees from "./trees.ts";

export { constants } from "./constants.ts";
export { copyLater as cp } from "./copy.ts";

type File = Path | FileHandle;

export const access = withPromise(entries.accessSync);
export const chmod = withPromise(entries.chmodSync);
export const chown = withPromise(entries.chownSync);
export const lchown = withPromise(entries.lchownSync);
export const link = withPromise(entries.linkSync);
export const lstat = withPromise(entries.lstatSync);
export const lutimes = withPromise(entries.lutimesSync);
export const mkdtemp = withPromise(entries.mkdtempSync);
export const readlink = withPromise(entries.readlinkSync);
export const rename = withPromise(entries.renameSync);
export const rmdir = withPromise(entries.rmdirSync);
export const stat = withPromise(entries.statSync);
export const symlink = withPromise(entries.symlinkSync);
export const unlink = withPromise(entries.unlinkSync);
export const utimes = withPromise(entries.utimesSync);
export const copyFile = withPromise(contents.copyFileSync);
export const truncate = withPromise(contents.truncateSync);
export const mkdir = withPromise(trees.mkdirSync);
export const opendir = withPromise(trees.opendirSync);
export const readdir = withPromise(trees.readdirSync);
export const rm = withPromise(trees.rmSync);
export const realpath = withPromise(entries.realpathSync.native);

const target = (file: File) => (typeof file === "object" && file instanceof FileHandle ? file.fd : file);

export const open = withPromise(
  (...args: Parameters<typeof contents.openSync>) => new FileHandle(contents.openSync(...args)),
);
export const readFile = (file: File, options?: Options | string) =>
  later(() => {
    try {
      return contents.readFileSync(target(file), options);
    } catch (error) {
      // Only this form names the file that it could not read.
      const { syscall, errno } = error as SystemError;
      throw syscall === "read" && !(file instanceof FileHandle) ? fileError(-errno, syscall, pathOf(file)) : error;
    }
  });
export const writeFile = (file: File, data: unknown, options?: Options | string) =>
  writeAll(contents.writeFileSync, target(file), data, options);
export const appendFile = (file: File, data: unknown, options?: Options | string) =>
  writeAll(contents.appendFileSync, target(file), data, options);

/** `data` may also be pieces, such as a stream's. */
async function writeAll(
  write: typeof contents.appendFileSync,
  file: Path | number,
  data: unknown,
  options?: Options | string,
): Promise<void> {
  const isPieces =
    typeof data === "object" &&
    data &&
    !ArrayBuffer.isView(data) &&
    (Symbol.iterator in data || Symbol.asyncIterator in data);
  if (!isPieces) return later(() => write(file, data, options));
  await later(() => write(file, "", options));
  const appending = { ...optionsOf(options), flag: "a" };
  for await (const piece of data as AsyncIterable<unknown>) await later(() => write(file, piece, appending));
}
