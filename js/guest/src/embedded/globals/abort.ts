import { reportFault } from "../realm.ts";

type Listener = ((event: object) => void) | { handleEvent(event: object): void };

const INTERNAL = Symbol();
let abort: (signal: AbortSignal, reason: unknown) => void;

export class AbortSignal {
  onabort: Listener | null = null;
  readonly #listeners = new Set<Listener>();
  #aborted = false;
  #reason: unknown;

  static {
    abort = (signal, reason) => signal.#abort(reason);
  }

  constructor(key?: symbol) {
    if (key !== INTERNAL) throw new TypeError("Illegal constructor");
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

  addEventListener(type: string, listener: Listener | null, options?: { signal?: AbortSignal }): void {
    if (type !== "abort" || !listener || options?.signal?.aborted) return;
    this.#listeners.add(listener);
    options?.signal?.addEventListener("abort", () => this.#listeners.delete(listener));
  }

  removeEventListener(type: string, listener: Listener): void {
    if (type === "abort") this.#listeners.delete(listener);
  }

  #abort(reason: unknown = new DOMException("This operation was aborted", "AbortError")): void {
    if (this.#aborted) return;
    this.#aborted = true;
    this.#reason = reason;
    if (this.onabort) this.#listeners.add(this.onabort);
    const event = { type: "abort", target: this, currentTarget: this };
    for (const listener of [...this.#listeners]) {
      if (!this.#listeners.delete(listener)) continue;
      try {
        if (typeof listener === "function") listener.call(this, event);
        else listener.handleEvent(event);
      } catch (error) {
        reportFault("abort", error);
      }
    }
  }
}

export class AbortController {
  readonly signal = new AbortSignal(INTERNAL);

  abort(reason?: unknown): void {
    abort(this.signal, reason);
  }
}
