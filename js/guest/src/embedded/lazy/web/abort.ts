import { Event, EventTarget } from "./events.ts";

const INTERNAL = Symbol();
let abort: (signal: AbortSignal, reason: unknown) => void;

export class AbortSignal extends EventTarget {
  #handler: ((event: Event) => void) | null = null;
  #aborted = false;
  #reason: unknown;

  static {
    abort = (signal, reason) => signal.#abort(reason);
  }

  constructor(key?: symbol) {
    if (key !== INTERNAL) throw new TypeError("Illegal constructor");
    super();
  }

  static abort(reason?: unknown): AbortSignal {
    const signal = new AbortSignal(INTERNAL);
    signal.#abort(reason);
    return signal;
  }

  static timeout(milliseconds: number): AbortSignal {
    const signal = new AbortSignal(INTERNAL);
    const expire = () => signal.#abort(new DOMException("The operation was aborted due to timeout", "TimeoutError"));
    setTimeout(expire, milliseconds);
    return signal;
  }

  static any(signals: Iterable<AbortSignal>): AbortSignal {
    const signal = new AbortSignal(INTERNAL);
    for (const source of signals) {
      if (source.aborted) return AbortSignal.abort(source.reason);
      source.addEventListener("abort", () => signal.#abort(source.reason), { signal });
    }
    return signal;
  }

  get aborted(): boolean {
    return this.#aborted;
  }

  get reason(): unknown {
    return this.#reason;
  }

  throwIfAborted(): void {
    if (this.#aborted) throw this.#reason;
  }

  get onabort() {
    return this.#handler;
  }

  set onabort(handler) {
    if (this.#handler) this.removeEventListener("abort", this.#handler);
    this.#handler = handler;
    this.addEventListener("abort", handler);
  }

  #abort(reason: unknown = new DOMException("This operation was aborted", "AbortError")): void {
    if (this.#aborted) return;
    this.#aborted = true;
    this.#reason = reason;
    this.dispatchEvent(new Event("abort"));
  }
}

export class AbortController {
  readonly signal = new AbortSignal(INTERNAL);

  abort(reason?: unknown): void {
    abort(this.signal, reason);
  }
}
