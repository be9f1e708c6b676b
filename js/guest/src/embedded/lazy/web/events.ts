import { reportFault } from "../../kernel.ts";
import type { AbortSignal } from "./abort.ts";

type Listener = ((event: Event) => void) | { handleEvent(event: Event): void };
type ListenerOptions = boolean | { capture?: boolean; once?: boolean; signal?: AbortSignal };

interface EventInit {
  bubbles?: boolean;
  cancelable?: boolean;
  composed?: boolean;
}

interface Registration {
  listener: Listener;
  capture: boolean;
  once: boolean;
  removed: boolean;
}

const stopped = new WeakSet<Event>();

export class Event {
  readonly type: string;
  readonly bubbles: boolean;
  readonly cancelable: boolean;
  readonly composed: boolean;
  readonly timeStamp = performance.now();
  defaultPrevented = false;
  target: EventTarget | null = null;
  currentTarget: EventTarget | null = null;

  constructor(type: string, { bubbles = false, cancelable = false, composed = false }: EventInit = {}) {
    this.type = String(type);
    this.bubbles = bubbles;
    this.cancelable = cancelable;
    this.composed = composed;
  }

  preventDefault(): void {
    this.defaultPrevented = this.cancelable;
  }

  /** Targets have no parents here. */
  stopPropagation(): void {}

  stopImmediatePropagation(): void {
    stopped.add(this);
  }
}

export class CustomEvent extends Event {
  readonly detail: unknown;

  constructor(type: string, init?: EventInit & { detail?: unknown }) {
    super(type, init);
    this.detail = init?.detail ?? null;
  }
}

const captures = (options?: ListenerOptions) => Boolean(typeof options === "object" ? options?.capture : options);

export class EventTarget {
  readonly #registrations = new Map<string, Registration[]>();

  addEventListener(type: string, listener: Listener | null, options?: ListenerOptions): void {
    const { once = false, signal } = (typeof options === "object" && options) || {};
    const capture = captures(options);
    if (!listener || signal?.aborted || this.#find(type, listener, capture)) return;
    this.#registrations.set(type, [...this.#of(type), { listener, capture, once, removed: false }]);
    signal?.addEventListener("abort", () => this.removeEventListener(type, listener, capture));
  }

  removeEventListener(type: string, listener: Listener, options?: ListenerOptions): void {
    const registration = this.#find(type, listener, captures(options));
    if (!registration) return;
    registration.removed = true;
    this.#registrations.set(
      type,
      this.#of(type).filter(({ removed }) => !removed),
    );
  }

  dispatchEvent(event: Event): boolean {
    event.target = event.currentTarget = this;
    for (const { listener, capture, once, removed } of this.#of(event.type)) {
      if (removed || stopped.has(event)) continue;
      if (once) this.removeEventListener(event.type, listener, capture);
      try {
        if (typeof listener === "function") listener.call(this, event);
        else listener.handleEvent(event);
      } catch (error) {
        reportFault(event.type, error);
      }
    }
    event.currentTarget = null;
    return !event.defaultPrevented;
  }

  /** For `events.getEventListeners`. */
  [Symbol.for("pier.listeners")](type: string): Listener[] {
    return this.#of(type).map(({ listener }) => listener);
  }

  #of(type: string): Registration[] {
    return this.#registrations.get(type) ?? [];
  }

  #find(type: string, listener: Listener, capture: boolean): Registration | undefined {
    return this.#of(type).find((known) => known.listener === listener && known.capture === capture);
  }
}
