// How `fs` reads its arguments and reports failures.

import { decode, encode, findEncoding } from "../buffer/encodings.ts";
import { abortError, integer, invalidType, invalidValue } from "../errors.ts";
import { fileError } from "../system-errors.ts";
import { fileURLToPath } from "../url.ts";
import { constants } from "./constants.ts";

export type Path = string | Uint8Array | URL;
export type Time = number | string | Date;

export interface Options {
  encoding?: string | null;
  flag?: string | number;
  mode?: string | number;
  signal?: AbortSignal;
}

export function attempt<T>(call: () => T, syscall: string, path?: string, dest?: string): T {
  try {
    return call();
  } catch (thrown) {
    throw fileError(thrown, syscall, path, dest);
  }
}

export function pathOf(path: unknown, name = "path"): string {
  const text =
    typeof path === "string"
      ? path
      : path instanceof Uint8Array
        ? decode(path)
        : path instanceof URL && fileURLToPath(path);
  if (text === false) throw invalidType(name, "of type string or an instance of Buffer or URL", path);
  if (text.includes("\0")) throw invalidValue(name, text, "must be a string, Uint8Array, or URL without null bytes");
  return text.toWellFormed();
}

/** Makes a system call on one path. */
export function onPath<T>(syscall: string, path: unknown, call: (path: string) => T): T {
  const text = pathOf(path);
  return attempt(() => call(text), syscall, text);
}

/** Makes a system call on a descriptor. */
export function onDescriptor<T>(syscall: string, fd: unknown, call: (fd: number) => T): T {
  const number = integer(fd, "fd", 0, 2 ** 31 - 1);
  return attempt(() => call(number), syscall);
}

/** A string in place of options is the encoding. */
export function optionsOf<T extends Options>(given: T | string | null | undefined): Partial<T> {
  const options = (typeof given === "string" ? { encoding: given } : (given ?? {})) as T;
  if (typeof options !== "object") throw invalidType("options", "one of type string or object", given);
  const { encoding, signal } = options;
  if (encoding && encoding !== "buffer" && !findEncoding(encoding))
    throw invalidValue("encoding", encoding, "is invalid encoding");
  if (signal?.aborted) throw abortError(signal);
  return options;
}

/** A file's name in the encoding that the caller asked for. */
export function nameIn(name: string, encoding?: string | null): string | Buffer {
  if (encoding === "buffer") return Buffer.from(name);
  return encoding ? decode(encode(name), encoding) : name;
}

export function modeOf(mode: unknown): number {
  if (typeof mode !== "string") return integer(mode, "mode", 0, 2 ** 32 - 1) & 0o7777;
  if (!/^[0-7]+$/.test(mode)) throw invalidValue("mode", mode, "must be a 32-bit unsigned integer or an octal string");
  return Number.parseInt(mode, 8) & 0o7777;
}

export function flagsOf(flags: string | number): number {
  if (typeof flags === "number") return flags;
  if (!/^(rs?|sr|wx?|xw|a[xs]?|[xs]a)\+?$/.test(flags)) throw invalidValue("flags", flags);
  const { O_RDONLY, O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND, O_SYNC } = constants;
  const bits: Record<string, number> = { w: O_CREAT | O_TRUNC, a: O_CREAT | O_APPEND, x: O_EXCL, s: O_SYNC };
  const access = flags.endsWith("+") ? O_RDWR : flags.includes("r") ? O_RDONLY : O_WRONLY;
  return [...flags].reduce((all, letter) => all | (bits[letter] ?? 0), access);
}

export function secondsOf(time: Time): number {
  if (time instanceof Date) return time.getTime() / 1000;
  if (typeof time !== "object" && Number.isFinite(Number(time)))
    return Number(time) < 0 ? Date.now() / 1000 : Number(time);
  throw invalidType("time", "an instance of Date or an Time in seconds", time);
}

/** -1 leaves an owner unchanged. */
export const ownerOf = (id: unknown, name: string) => integer(id, name, -1, 2 ** 32 - 1) >>> 0;
