// The natives behind Node's built-ins, from crates/guest/src/native. Strings must be well formed.
// A system call that fails throws its `errno`, as a bare number.

declare module "pier:native/files" {
  /** dev, mode, nlink, uid, gid, rdev, blksize, ino, size, blocks; then seconds and nanoseconds of four times. */
  type StatFields = number[];

  export function open(path: string, flags: number, mode: number): number;
  export function close(fd: number): void;
  export function read(fd: number, length: number, position: number | undefined): Uint8Array<ArrayBuffer>;
  export function readAll(fd: number): Uint8Array<ArrayBuffer>;
  export function write(fd: number, bytes: Uint8Array, position: number | undefined): number;
  export function copy(from: number, to: number): number;
  export function fstat(fd: number): StatFields;
  export function fsync(fd: number): void;
  export function fdatasync(fd: number): void;
  export function ftruncate(fd: number, length: number): void;
  export function fchmod(fd: number, mode: number): void;
  export function fchown(fd: number, uid: number, gid: number): void;
  export function futimes(fd: number, atime: number, mtime: number): void;

  export function access(path: string, mode: number): void;
  export function stat(path: string): StatFields;
  export function lstat(path: string): StatFields;
  /** Sorted by name. A type is the `S_IFMT` bits of a mode, all of them set if it is unknown. */
  export function list(path: string): [name: string, type: number][];
  export function mkdir(path: string, mode: number): void;
  export function rmdir(path: string): void;
  export function unlink(path: string): void;
  export function rename(from: string, to: string): void;
  export function link(from: string, to: string): void;
  export function symlink(target: string, path: string): void;
  export function readlink(path: string): string;
  export function realpath(path: string): string;
  export function chmod(path: string, mode: number): void;
  export function chown(path: string, uid: number, gid: number): void;
  export function lchown(path: string, uid: number, gid: number): void;
  /** Times are in seconds. */
  export function utimes(path: string, atime: number, mtime: number, follow: boolean): void;

  /** Linux's inotify. */
  export function startWatching(): number;
  export function watch(fd: number, path: string, events: number): number;
  export function unwatch(fd: number, watch: number): void;
}

declare module "pier:native/children" {
  export interface SpawnRequest {
    file: string;
    argv0: string;
    args: string[];
    cwd?: string;
    env: [string, string][];
    stdio: ("pipe" | "ignore" | number)[];
    detached: boolean;
  }

  /** `ended` becomes readable when the process can be reaped. The pipes do not block. */
  export function spawn(request: SpawnRequest): [pid: number, ended: number, pipes: (number | undefined)[]];
  export function reap(pid: number): [code: number | undefined, signal: number | undefined];
  export function kill(pid: number, signal: number): void;
}

declare module "pier:native/system" {
  export const arch: string;
  export const pid: number;
  export function parentId(): number;
  export function getuid(): number;
  export function geteuid(): number;
  export function getgid(): number;
  export function getegid(): number;
  export function program(): string;
  export function parallelism(): number;
  export function uname(): [system: string, host: string, release: string, version: string, machine: string];
  export function user(): [name: string, home: string, shell: string];
  export function errorNumbers(): [string, number][];
  export function signalNumbers(): [string, number][];
  export function openFlags(): [string, number][];
}

declare module "pier:native/crypto" {
  export interface HashState {
    update(bytes: Uint8Array): void;
    copy(): HashState;
    digest(): Uint8Array<ArrayBuffer>;
  }

  export function startHash(algorithm: string): HashState | undefined;
  export function random(length: number): Uint8Array<ArrayBuffer>;
}

declare module "pier:native/text" {
  export function encodeUtf8(text: string): Uint8Array<ArrayBuffer>;
  /** Gives nothing for invalid input if `fatal`, and else replaces what is invalid. */
  export function decodeUtf8(bytes: Uint8Array, fatal: boolean): string | undefined;
  export function utf8Length(text: string): number;
  export function find(bytes: Uint8Array, part: Uint8Array): number | undefined;
  export function findLast(bytes: Uint8Array, part: Uint8Array): number | undefined;
  export function compare(one: Uint8Array, other: Uint8Array): -1 | 0 | 1;
  /** The length of each segment. */
  export function segment(text: string, granularity: string): number[];
}

declare module "pier:native/urls" {
  export type Part =
    "protocol" | "username" | "password" | "host" | "hostname" | "port" | "pathname" | "search" | "hash";
  export type Parts = Record<Part | "href" | "origin", string>;

  export function parse(input: string, base: string | undefined): Parts | undefined;
  /** Gives nothing for a value that the standard ignores. */
  export function change(href: string, part: Part, value: string): Parts | undefined;
  export function parseQuery(query: string): [string, string][];
  export function writeQuery(pairs: [string, string][]): string;
}
