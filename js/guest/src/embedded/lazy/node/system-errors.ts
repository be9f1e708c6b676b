// The errors that Node gives for failed system calls.

import { errorNumbers, signalNumbers } from "pier:native/system";
import { coded } from "./errors.ts";

/** libuv's wording. */
const MESSAGES: Record<string, string> = {
  E2BIG: "argument list too long",
  EACCES: "permission denied",
  EAGAIN: "resource temporarily unavailable",
  EBADF: "bad file descriptor",
  EBUSY: "resource busy or locked",
  EEXIST: "file already exists",
  EFBIG: "file too large",
  EINTR: "interrupted system call",
  EINVAL: "invalid argument",
  EIO: "i/o error",
  EISDIR: "illegal operation on a directory",
  ELOOP: "too many symbolic links encountered",
  EMFILE: "too many open files",
  EMLINK: "too many links",
  ENAMETOOLONG: "name too long",
  ENFILE: "file table overflow",
  ENODEV: "no such device",
  ENOENT: "no such file or directory",
  ENOEXEC: "exec format error",
  ENOMEM: "not enough memory",
  ENOSPC: "no space left on device",
  ENOSYS: "function not implemented",
  ENOTDIR: "not a directory",
  ENOTEMPTY: "directory not empty",
  ENOTSUP: "operation not supported on socket",
  ENOTTY: "inappropriate ioctl for device",
  ENXIO: "no such device or address",
  EOVERFLOW: "value too large for defined data type",
  EPERM: "operation not permitted",
  EPIPE: "broken pipe",
  ERANGE: "result too large",
  EROFS: "read-only file system",
  ESPIPE: "invalid seek",
  ESRCH: "no such process",
  ETIMEDOUT: "connection timed out",
  ETXTBSY: "text file is busy",
  EXDEV: "cross-device link not permitted",
};

export type SystemError = Error & { errno: number; code: string; syscall: string };

export const errno = Object.fromEntries(errorNumbers());
export const signals = Object.fromEntries(signalNumbers());

const nameIn = (table: Record<string, number>, number: number) =>
  Object.keys(table).find((name) => table[name] === number);

export const errorName = (number: number) => nameIn(errno, number) ?? `Unknown system error ${-number}`;
export const errorMessage = (number: number) => MESSAGES[errorName(number)] ?? `Unknown system error ${-number}`;
export const signalName = (number: number) => nameIn(signals, number) ?? null;

export function signalNumber(signal: string | number): number {
  const number = typeof signal === "number" ? signal : signals[String(signal).toUpperCase()];
  if (number === undefined) throw coded(new TypeError(`Unknown signal: ${signal}`), "ERR_UNKNOWN_SIGNAL");
  return number;
}

/** Whether a native threw this error code. */
export const isCode = (thrown: unknown, code: string) => thrown === errno[code];

/** Words what a native threw as `fs` does. */
export function fileError(thrown: unknown, syscall: string, path?: string, dest?: string): SystemError {
  if (typeof thrown !== "number") throw thrown;
  const code = errorName(thrown);
  const places = (path === undefined ? "" : ` '${path}'`) + (dest === undefined ? "" : ` -> '${dest}'`);
  const error = new Error(`${code}: ${errorMessage(thrown)}, ${syscall}${places}`);
  return Object.assign(
    error,
    { errno: -thrown, code, syscall },
    path !== undefined && { path },
    dest !== undefined && { dest },
  );
}

/** Words what a native threw as processes and pipes do. */
export function callError(thrown: unknown, syscall: string): SystemError {
  if (typeof thrown !== "number") throw thrown;
  const code = errorName(thrown);
  return Object.assign(new Error(`${syscall} ${code}`), { errno: -thrown, code, syscall });
}
