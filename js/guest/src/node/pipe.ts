// The socket to the host. Node's event loop reads it, except while a blocking call waits for its reply.

import { readSync, writeSync } from "node:fs";
import { Socket, type SocketConstructorOpts } from "node:net";
import type { Transport } from "../runtime/platform.ts";
import { Queue } from "../runtime/queue.ts";

const NEWLINE = 10;

/** What Node has of a socket beneath the stream. */
export interface Handle {
  /** Negative once it is closed. */
  readonly fd: number;
  setBlocking(blocking: boolean): void;
}

export class Pipe implements Transport {
  readonly socket: Socket;
  readonly #handle: Handle;
  readonly #buffer = Buffer.allocUnsafe(64 << 10);
  readonly #frames = new Queue<string>();
  /** The start of a frame that has not ended yet. */
  #pieces: Buffer[] = [];
  readonly #onFrame: (frame: string) => void;
  readonly #onBroken: () => void;

  /** `onBroken` hears that the host is gone. If it returns, the transfer that found out throws. */
  constructor(end: { fd: number } | { handle: Handle }, onFrame: (frame: string) => void, onBroken = exit) {
    this.#onFrame = onFrame;
    this.#onBroken = onBroken;
    const callback = (length: number) => {
      this.#take(length);
      this.#deliver();
      return true;
    };
    // With `onread`, no byte waits in a stream's buffer, where a blocking call would miss it.
    this.socket = new Socket({ ...end, onread: { buffer: this.#buffer, callback } } as SocketConstructorOpts);
    this.socket.on("error", onBroken).on("end", onBroken);
    this.#handle = Reflect.get(this.socket, "_handle");
  }

  send(frame: string): void {
    const bytes = Buffer.from(`${frame}\n`);
    this.#block(() => {
      for (let sent = 0; sent < bytes.length; ) sent += writeSync(this.#handle.fd, bytes, sent);
    });
  }

  receiveBlocking(): string {
    this.#block(() => {
      while (this.#frames.length === 0) this.#take(readSync(this.#handle.fd, this.#buffer) || hostIsGone());
    });
    if (this.#frames.length > 1) setImmediate(() => this.#deliver());
    return this.#frames.shift() as string;
  }

  #block(transfer: () => void): void {
    this.#handle.setBlocking(true);
    try {
      transfer();
    } catch {
      this.#onBroken();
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

function exit(): void {
  process.kill(process.pid, "SIGKILL");
}

function hostIsGone(): never {
  throw new Error("The host is gone");
}
