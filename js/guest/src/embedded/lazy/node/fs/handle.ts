import { coded } from "../errors.ts";
import { createInterface } from "../readline.ts";
import type { Options, Time } from "./arguments.ts";
import * as contents from "./contents.ts";
import * as entries from "./entries.ts";
import { later } from "./later.ts";
import { writeFile } from "./promises.ts";
import { createReadStream, createWriteStream } from "./streams.ts";

const DEFAULT_READ = 16 * 1024;

export class FileHandle {
  #fd: number;

  constructor(fd: number) {
    this.#fd = fd;
  }

  get fd(): number {
    return this.#fd;
  }

  read(first?: ArrayBufferView | { buffer?: ArrayBufferView }, ...rest: unknown[]) {
    const [buffer = Buffer.alloc(DEFAULT_READ), range] = ArrayBuffer.isView(first)
      ? [first, rest]
      : [first?.buffer, [first]];
    return this.#call("read", (fd) => ({ bytesRead: contents.readSync(fd, buffer, ...range), buffer }));
  }

  write(buffer: unknown, ...rest: unknown[]) {
    return this.#call("write", (fd) => ({ bytesWritten: contents.writeSync(fd, buffer, ...rest), buffer }));
  }

  readv(buffers: ArrayBufferView[], position?: number) {
    return this.#call("readv", (fd) => ({ bytesRead: contents.readvSync(fd, buffers, position), buffers }));
  }

  writev(buffers: ArrayBufferView[], position?: number) {
    return this.#call("writev", (fd) => ({ bytesWritten: contents.writevSync(fd, buffers, position), buffers }));
  }

  readFile(options?: Options | string) {
    return this.#call("readFile", (fd) => contents.readFileSync(fd, options));
  }

  async writeFile(data: unknown, options?: Options | string) {
    this.#checkOpen("writeFile");
    await writeFile(this, data, options);
  }

  appendFile(data: unknown, options?: Options | string) {
    return this.writeFile(data, options);
  }

  stat(options?: { bigint?: boolean }) {
    return this.#call("fstat", (fd) => entries.fstatSync(fd, options));
  }

  truncate(length?: number) {
    return this.#call("ftruncate", (fd) => contents.ftruncateSync(fd, length));
  }

  sync() {
    return this.#call("fsync", contents.fsyncSync);
  }

  datasync() {
    return this.#call("fdatasync", contents.fdatasyncSync);
  }

  chmod(mode: number) {
    return this.#call("fchmod", (fd) => entries.fchmodSync(fd, mode));
  }

  chown(uid: number, gid: number) {
    return this.#call("fchown", (fd) => entries.fchownSync(fd, uid, gid));
  }

  utimes(atime: Time, mtime: Time) {
    return this.#call("futimes", (fd) => entries.futimesSync(fd, atime, mtime));
  }

  createReadStream(options?: object) {
    return createReadStream("", { ...options, fd: this });
  }

  createWriteStream(options?: object) {
    return createWriteStream("", { ...options, fd: this });
  }

  readLines(options?: object) {
    return createInterface(this.createReadStream(options));
  }

  close(): Promise<void> {
    const fd = this.#fd;
    this.#fd = -1;
    return later(() => void (fd === -1 || contents.closeSync(fd)));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #checkOpen(syscall: string): void {
    if (this.#fd === -1) throw coded(new Error("file closed"), "EBADF", { syscall });
  }

  #call<T>(syscall: string, call: (fd: number) => T): Promise<T> {
    return later(() => {
      this.#checkOpen(syscall);
      return call(this.#fd);
    });
  }
}
