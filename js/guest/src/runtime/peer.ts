// One end of the protocol in docs/guest-protocol.md.

import { messageOf } from "./errors.ts";
import type { Realm, Transport } from "./platform.ts";
import { Queue } from "./queue.ts";

/** In UTF-16 units. The host allows three bytes for each. */
const LONGEST_FRAME = 64 * 2 ** 20;

export type CancelReason = "stopped" | "deadline";

interface Frame {
  id?: number;
  thread?: number;
  method?: string;
  reply?: number;
  progress?: number;
  cancel?: number;
  value?: unknown;
  error?: string;
}

/** Answers the host's requests and notifications. */
export type Handler = (method: string, thread: number | undefined, value: unknown, call: Call) => unknown;

export interface RequestOptions {
  /** Cancels the request, which then rejects with the signal's reason. */
  signal?: AbortSignal;
  onProgress?(value: unknown): void;
  /** Wraps the handling of each frame that answers the request, so that what follows from it has an owner. */
  within?(handle: () => void): void;
}

/** A request from the host that is being answered. */
export class Call {
  cancelled?: CancelReason;
  /** Sends a partial result. It does nothing once the request is answered. */
  readonly progress: (value: unknown) => void;
  readonly #listeners: ((reason: CancelReason) => void)[] = [];

  constructor(progress: (value: unknown) => void) {
    this.progress = progress;
  }

  /** Aborts when the call is cancelled. What its listeners do is charged to `realm`. */
  signalFor(realm: Realm): AbortSignal {
    const controller = new AbortController();
    this.onCancel(() => realm.run(() => controller.abort()));
    return controller.signal;
  }

  onCancel(listener: (reason: CancelReason) => void): void {
    this.#listeners.push(listener);
  }

  cancel(reason: CancelReason): void {
    this.cancelled = reason;
    for (const listener of this.#listeners) listener(reason);
  }
}

export class Peer {
  readonly #transport: Transport;
  readonly #handler: Handler;
  readonly #calls = new Map<number, Call>();
  /** The guest's own requests that do not block, each with what takes its frames. */
  readonly #requests = new Map<number, (frame: Frame) => void>();
  /** Frames that arrived during a blocking call. */
  readonly #backlog = new Queue<Frame>();
  #lastId = 0;

  constructor(transport: Transport, handler: Handler) {
    this.#transport = transport;
    this.#handler = handler;
  }

  /** Whether the host is waiting for an answer. */
  get isAnswering(): boolean {
    return this.#calls.size > 0;
  }

  /** Takes a frame from the host. */
  receive(text: string): void {
    if (this.#backlog.length > 0) this.#backlog.push(JSON.parse(text));
    else this.#take(JSON.parse(text));
    this.#drain();
  }

  notify(method: string, thread: number | undefined, value?: unknown): void {
    this.#send({ method, thread, value });
  }

  request(method: string, thread: number | undefined, value?: unknown, options: RequestOptions = {}): Promise<unknown> {
    const { signal, onProgress, within = (handle) => handle() } = options;
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const id = ++this.#lastId;
      this.#send({ id, method, thread, value });
      const cancel = () => {
        this.#requests.delete(id);
        this.#send({ cancel: id });
        reject(signal?.reason);
      };
      signal?.addEventListener("abort", cancel, { once: true });
      const take = (frame: Frame) => {
        if (frame.progress !== undefined) return onProgress?.(frame.value);
        this.#requests.delete(id);
        signal?.removeEventListener("abort", cancel);
        if (frame.error === undefined) resolve(frame.value ?? undefined);
        else reject(new Error(frame.error));
      };
      this.#requests.set(id, (frame) => within(() => take(frame)));
    });
  }

  /** Asks the host and waits for its reply, as Pi's synchronous getters need. */
  requestBlocking(method: string, thread: number, value?: unknown): unknown {
    const id = ++this.#lastId;
    this.#send({ id, method, thread, value });
    for (;;) {
      const frame: Frame = JSON.parse(this.#transport.receiveBlocking());
      if (frame.reply === id) {
        if (frame.error !== undefined) throw new Error(frame.error);
        return frame.value ?? undefined;
      }
      if (this.#backlog.push(frame) === 1) Promise.resolve().then(() => this.#drain());
    }
  }

  /** For a guest that outlives its host: requests fail with `error`, and calls are cancelled. */
  fail(error: string): void {
    for (const take of [...this.#requests.values()]) take({ error });
    for (const id of [...this.#calls.keys()]) this.#cancel(id, "stopped");
  }

  #drain(): void {
    while (this.#backlog.length > 0) this.#take(this.#backlog.shift() as Frame);
  }

  #take(frame: Frame): void {
    if (frame.method !== undefined) this.#answer(frame.method, frame);
    else if (frame.cancel !== undefined) this.#cancel(frame.cancel, frame.value as CancelReason);
    else this.#requests.get(frame.reply ?? frame.progress ?? 0)?.(frame);
  }

  #cancel(id: number, reason: CancelReason): void {
    this.#calls.get(id)?.cancel(reason);
    // The host may still take the answer, but one that never comes must not be waited for here.
    this.#calls.delete(id);
  }

  async #answer(method: string, { id, thread, value }: Frame): Promise<void> {
    let open = id !== undefined;
    const call = new Call((value) => open && this.#send({ progress: id, value }));
    if (id === undefined) return void this.#handler(method, thread, value, call);
    this.#calls.set(id, call);
    try {
      this.#send({ reply: id, value: await this.#handler(method, thread, value, call) });
    } catch (error) {
      this.#send({ reply: id, error: messageOf(error).slice(0, LONGEST_FRAME / 8) });
    } finally {
      open = false;
      this.#calls.delete(id);
    }
  }

  #send(frame: Frame): void {
    this.#transport.send(encode(frame));
  }
}

/** JSON that the host can always read. Throws for a value that cannot cross. */
export function encode(value: unknown): string {
  let text: string;
  try {
    text = JSON.stringify(value);
  } catch (error) {
    throw new TypeError(`The extension gave a value that is not JSON: ${messageOf(error)}`);
  }
  if (text.length > LONGEST_FRAME) {
    throw new RangeError(`The extension gave a value of more than ${LONGEST_FRAME} characters as JSON`);
  }
  // Only lone surrogates are escaped this way, and UTF-8 has no place for them.
  if (!text.includes("\\ud")) return text;
  return text.replace(/\\\\|\\ud[89a-f][0-9a-f]{2}/g, (found) => (found.length === 2 ? found : "\ufffd"));
}
