// The synchronous calls on what files hold.

import * as files from "pier:native/files";
import { currentRealm, type EmbeddedRealm, whenIdle } from "../../../kernel.ts";
import { bytesOf, concat, dataOf, decode } from "../buffer/encodings.ts";
import { integer, invalidType, outOfRange } from "../errors.ts";
import { logOutput } from "../log-stream.ts";
import { errno } from "../system-errors.ts";
import {
  attempt,
  flagsOf,
  modeOf,
  type Options,
  onDescriptor,
  onPath,
  optionsOf,
  type Path,
  pathOf,
} from "./arguments.ts";
import { constants } from "./constants.ts";
import { fstatSync, statSync } from "./entries.ts";

type Position = number | bigint | null | undefined;
type Range = { offset?: number; length?: number; position?: Position };

/** The files that each thread has open. Writes that were under way at its end may still finish. */
const openFiles = new WeakMap<EmbeddedRealm, Set<number>>();
const owners = new Map<number, Set<number>>();

function filesOf(realm: EmbeddedRealm): Set<number> {
  const known = openFiles.get(realm);
  if (known) return known;
  const open = new Set<number>();
  openFiles.set(realm, open);
  realm.resources.add({ close: () => whenIdle(() => open.forEach(closeSync)) });
  return open;
}

function open(path: Path, flags: string | number, mode?: string | number | null): number {
  return onPath("open", path, (text) => files.open(text, flagsOf(flags), modeOf(mode ?? 0o666)));
}

export function openSync(path: Path, flags?: string | number | null, mode?: string | number | null): number {
  const fd = open(path, flags ?? "r", mode);
  owners.set(fd, filesOf(currentRealm()).add(fd));
  return fd;
}

export function closeSync(fd: number): void {
  owners.get(fd)?.delete(fd);
  owners.delete(fd);
  onDescriptor("close", fd, files.close);
}

/** Lends a descriptor for `file`, which may be one already. */
function using<T>(file: Path | number, flags: string | number, mode: Options["mode"], use: (fd: number) => T): T {
  return typeof file === "number" ? use(file) : closeAfter(open(file, flags, mode), use);
}

function closeAfter<T>(fd: number, use: (fd: number) => T): T {
  try {
    return use(fd);
  } finally {
    files.close(fd);
  }
}

export function readFileSync(file: Path | number, options?: Options | string): string | Buffer {
  const { encoding, flag = "r" } = optionsOf(options);
  const bytes = using(file, flag, undefined, (fd) => onDescriptor("read", fd, files.readAll));
  return encoding ? decode(bytes, encoding) : Buffer.from(bytes.buffer);
}

export function writeFileSync(
  file: Path | number,
  data: unknown,
  options?: (Options & { flush?: boolean }) | string,
): void {
  const { encoding, flag = "w", mode, flush } = optionsOf(options);
  const bytes = dataOf(data, encoding);
  using(file, flag, mode, (fd) => {
    for (let written = 0; written < bytes.length; ) written += write(fd, bytes.subarray(written));
    if (flush) fsyncSync(fd);
  });
}

export function appendFileSync(file: Path | number, data: unknown, options?: Options | string): void {
  const given = optionsOf(options);
  writeFileSync(file, data, { ...given, flag: given.flag ?? "a" });
}

const offsetOf = (position: Position) =>
  position === null || position === undefined || position < 0 ? undefined : Number(position);

/** The bytes and the position that `read` and `write` are given, as arguments or as options. */
function rangeOf(buffer: unknown, rest: unknown[]): [Uint8Array, number | undefined] {
  if (!ArrayBuffer.isView(buffer))
    throw invalidType("buffer", "an instance of Buffer, TypedArray, or DataView", buffer);
  const [first, length, position] = rest;
  const range = (typeof first === "object" && first ? first : { offset: first, length, position }) as Range;
  const offset = integer(range.offset ?? 0, "offset");
  const room = buffer.byteLength - offset;
  if ((range.length ?? 0) > room) throw outOfRange("length", `<= ${room}`, range.length);
  return [bytesOf(buffer).subarray(offset, offset + (range.length ?? room)), offsetOf(range.position)];
}

function write(fd: number, bytes: Uint8Array, position?: number): number {
  if (fd !== 1 && fd !== 2) return onDescriptor("write", fd, () => files.write(fd, bytes, position));
  logOutput(bytes);
  return bytes.length;
}

export function readSync(fd: number, buffer: ArrayBufferView, ...rest: unknown[]): number {
  const [target, position] = rangeOf(buffer, rest);
  const bytes = onDescriptor("read", fd, () => files.read(fd, target.length, position));
  target.set(bytes);
  return bytes.length;
}

export function writeSync(fd: number, data: unknown, ...rest: unknown[]): number {
  if (ArrayBuffer.isView(data)) return write(fd, ...rangeOf(data, rest));
  return write(fd, dataOf(data, rest[1], "buffer"), typeof rest[0] === "number" ? offsetOf(rest[0]) : undefined);
}

export function readvSync(fd: number, buffers: ArrayBufferView[], position?: Position): number {
  const start = offsetOf(position);
  return buffers.reduce(
    (done, buffer) => done + readSync(fd, buffer, { position: start === undefined ? null : start + done }),
    0,
  );
}

export const writevSync = (fd: number, buffers: ArrayBufferView[], position?: Position) =>
  write(fd, concat(buffers.map(bytesOf)), offsetOf(position));
export const fsyncSync = (fd: number) => onDescriptor("fsync", fd, files.fsync);
export const fdatasyncSync = (fd: number) => onDescriptor("fdatasync", fd, files.fdatasync);

export function ftruncateSync(fd: number, length = 0): void {
  onDescriptor("ftruncate", fd, () =>
    files.ftruncate(fd, Math.max(integer(length, "len", Number.MIN_SAFE_INTEGER), 0)),
  );
}

export const truncateSync = (path: Path, length?: number) =>
  using(path, "r+", undefined, (fd) => ftruncateSync(fd, length));

export function copyFileSync(src: Path, dest: Path, mode = 0): void {
  const [from, to] = [pathOf(src, "src"), pathOf(dest, "dest")];
  const copy = (source: number) => {
    const original = fstatSync(source);
    if (original.isDirectory()) throw errno.EISDIR;
    const exclusive = mode & constants.COPYFILE_EXCL;
    const existing = statSync(to, { throwIfNoEntry: false });
    if (!exclusive && existing?.ino === original.ino && existing.dev === original.dev) return;
    closeAfter(files.open(to, flagsOf(exclusive ? "wx" : "w"), modeOf(original.mode)), (target) => {
      files.copy(source, target);
      if (fstatSync(target).mode !== original.mode) files.fchmod(target, modeOf(original.mode));
    });
  };
  attempt(() => closeAfter(files.open(from, constants.O_RDONLY, 0), copy), "copyfile", from, to);
}
