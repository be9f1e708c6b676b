import { finished, Readable, Writable } from "node:stream";
import { type Options, optionsOf, type Path, pathOf } from "./arguments.ts";
import { closeSync, fsyncSync, openSync, readSync, writeSync } from "./contents.ts";
import type { FileHandle } from "./handle.ts";
import { callLater } from "./later.ts";

type Done = (error?: Error | null) => void;

interface StreamOptions extends Options {
  fd?: number | FileHandle;
  flags?: string;
  start?: number;
  end?: number;
  autoClose?: boolean;
  flush?: boolean;
  highWaterMark?: number;
}

/** The open file behind a stream. */
class StreamFile {
  readonly path?: string;
  fd: number | null;
  /** Unset while the stream follows the file's own position. */
  position?: number;
  readonly #options: StreamOptions;

  constructor(path: Path, options: StreamOptions) {
    this.#options = options;
    this.fd = (typeof options.fd === "object" ? options.fd?.fd : options.fd) ?? null;
    this.position = options.start;
    if (this.fd === null) this.path = pathOf(path);
  }

  open(stream: Readable | Writable, flags: string, done: Done) {
    if (this.path === undefined) return done();
    callLater(
      () => [openSync(this.path as string, this.#options.flags ?? flags, this.#options.mode)],
      (error, fd) => {
        if (error) return done(error as Error);
        this.fd = fd as number;
        done();
        stream.emit("open", fd);
        stream.emit("ready");
      },
    );
  }

  /** Reads or writes at the stream's position, and moves it on. */
  transfer(call: typeof readSync, bytes: Uint8Array): number {
    const moved = call(this.fd as number, bytes, { position: this.position });
    if (this.position !== undefined) this.position += moved;
    return moved;
  }

  close(cause: Error | null, done: Done) {
    const { fd } = this;
    const { fd: given, flush } = this.#options;
    this.fd = null;
    if (fd === null) return done(cause);
    if (typeof given === "object" && given) return void given.close().then(() => done(cause), done);
    const close = () => [flush && fsyncSync(fd), closeSync(fd)];
    callLater(close, (error) => done(cause ?? (error as Error)));
  }
}

function streamOptions({ autoClose = true, ...options }: StreamOptions): object {
  return { ...options, autoDestroy: autoClose };
}

export class ReadStream extends Readable {
  bytesRead = 0;
  readonly #file: StreamFile;
  readonly #length: number;

  constructor(path: Path, given?: StreamOptions | string) {
    const options = optionsOf(given);
    super(streamOptions(options));
    this.#file = new StreamFile(path, options);
    this.#length = (options.end ?? Number.POSITIVE_INFINITY) + 1 - (options.start ?? 0);
    expose(this, this.#file);
  }

  override _construct(done: Done): void {
    this.#file.open(this, "r", done);
  }

  override _read(size: number): void {
    const buffer = Buffer.alloc(Math.max(Math.min(size, this.#length - this.bytesRead), 0));
    callLater(
      () => [this.#file.transfer(readSync, buffer)],
      (error, count) => {
        if (error) return void this.destroy(error as Error);
        this.bytesRead += count as number;
        this.push(count ? buffer.subarray(0, count as number) : null);
      },
    );
  }

  override _destroy(cause: Error | null, done: Done): void {
    this.#file.close(cause, done);
  }

  close(callback?: Done): void {
    if (callback) finished(this, callback);
    this.destroy();
  }
}

export class WriteStream extends Writable {
  bytesWritten = 0;
  readonly #file: StreamFile;

  constructor(path: Path, given?: StreamOptions | string) {
    const options = optionsOf(given);
    super({ ...streamOptions(options), defaultEncoding: (options.encoding ?? undefined) as BufferEncoding });
    this.#file = new StreamFile(path, options);
    expose(this, this.#file);
  }

  override _construct(done: Done): void {
    this.#file.open(this, "w", done);
  }

  override _writev(pieces: { chunk: Buffer }[], done: Done): void {
    const bytes = Buffer.concat(pieces.map(({ chunk }) => chunk));
    const write = () => {
      for (let written = 0; written < bytes.length; )
        written += this.#file.transfer(writeSync, bytes.subarray(written));
      this.bytesWritten += bytes.length;
      return [];
    };
    callLater(write, (error) => done(error as Error));
  }

  override _destroy(cause: Error | null, done: Done): void {
    this.#file.close(cause, done);
  }

  close(callback?: Done): void {
    if (callback) finished(this, () => callback());
    this.once("finish", () => this.destroy()).end();
  }
}

function expose(stream: object, file: StreamFile): void {
  Object.defineProperties(stream, {
    path: { value: file.path, enumerable: true },
    fd: { get: () => file.fd, enumerable: true },
    pending: { get: () => file.fd === null },
  });
}

export const createReadStream = (path: Path, options?: StreamOptions | string) => new ReadStream(path, options);
export const createWriteStream = (path: Path, options?: StreamOptions | string) => new WriteStream(path, options);
export { ReadStream as FileReadStream, WriteStream as FileWriteStream };
