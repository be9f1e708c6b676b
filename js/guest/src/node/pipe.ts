// The socket to the host. Node's event loop reads it, except while a blocking call waits for its reply.

import { readSync, writeSync } from "node:fs";
import { Socket, type SocketConstructorOpts } from "node:net";
import type { Transport } from "../runtime/platform.ts";

const NEWLINE = 10;

export class Pipe implements Transport {
  readonly #descriptor: number;
  readonly #handle: { setBlocking(blocking: boolean): void };
  readonly #buffer = Buffer.allocUnsafe(64 << 10);
  readonly #frames: string[] = [];
  /** The start of a frame that has not ended yet. */
  #pieces: Buffer[] = [];
  readonly #onFrame: (frame: string) => void;

  constructor(descriptor: number, onFrame: (frame: string) => void) {
    this.#descriptor = descriptor;
    this.#onFrame = onFrame;
    const callback = (length: number) => {
      this.#take(length);
      this.#deliver();
      return true;
    };
    // With `onread`, no byte waits in a stream's buffer, where a blocking call would miss it.
    const socket = new Socket({ fd: descriptor, onread: { buffer: this.#buffer, callback } } as SocketConstructorOpts);
    socket.on("error", hostIsGone).on("end", hostIsGone);
    this.#handle = Reflect.get(socket, "_handle");
  }

  send(frame: string): void {
    const bytes = Buffer.from(`${frame}\n`);
    this.#block(() => {
      for (let sent = 0; sent < bytes.length; ) sent += writeSync(this.#descriptor, bytes, sent);
    });
  }

  receiveBlocking(): string {
    this.#block(() => {
      while (this.#frames.length === 0) this.#take(readSync(this.#descriptor, this.#buffer) || hostIsGone());
    });
    if (this.#frames.length > 1) setImmediate(() => this.#deliver());
    return this.#frames.shift() as string;
  }

  #block(transfer: () => void): void {
    this.#handle.setBlocking(true);
    try {
      transfer();
    } catch {
      hostIsGone();
    }
    this.#handle.setBlocking(false);
  }

  #take(length: number): void {
    let rest = this.#buffer.subarray(0, length);
    for (let end = rest.indexOf(NEWLINE); end >= 0; end = rest.indexOf(NEWLINE)) {
      this.#frames.push(Buffer.concat([...this.#pieces, rest.subarray(0, end)]).toString());
      this.#pieces = [];
      rest = rest.subarray(end + 1);
    }
    if (rest.length > 0) this.#pieces.push(Buffer.from(rest));
  }

  /** One frame in each turn of the event loop, so that its promise jobs run before the next. */
  #deliver(): void {
    const frame = this.#frames.shift();
    if (this.#frames.length > 0) setImmediate(() => this.#deliver());
    if (frame !== undefined) this.#onFrame(frame);
  }
}

function hostIsGone(): never {
  process.kill(process.pid, "SIGKILL");
  throw new Error("The host is gone");
}
