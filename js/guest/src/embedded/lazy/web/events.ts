import { reportFault } from "../../kernel.ts";
import type { AbortSignal } from "./abort.ts";

type Listener = ((event: Event) => void) | { handleEvent(event: Event): void };
type ListenerOptions = boolean | { once?: boolean; signal?: AbortSignal };

interface EventInit {
  bubbles?: boolean;
  cancelable?: boolean;
  composed?: boolean;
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

export class EventTarget {
  /** By type, each listener with whether it hears only once. */
  readonly #listeners = new Map<string, Map<Listener, boolean>>();

  addEventListener(type: string, listener: Listener | null, options?: ListenerOptions): void {
    const { once = false, signal } = (typeof options === "object" && options) || {};
    const listeners = this.#listeners.get(type) ?? new Map();
    if (!listener || signal?.aborted || listeners.has(listener)) return;
    this.#listeners.set(type, listeners.set(listener, once));
    signal?.addEventListener("abort", () => listeners.delete(listener));
  }

  removeEventListener(type: string, listener: Listener): void {
    this.#listeners.get(type)?.delete(listener);
  }

  dispatchEvent(event: Event): boolean {
    const listeners = this.#listeners.get(event.type) ?? new Map<Listener, boolean>();
    event.target = event.currentTarget = this;
    for (const [listener, once] of [...listeners]) {
      if (stopped.has(event) || !listeners.has(listener)) continue;
      if (once) listeners.delete(listener);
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
    return [...(this.#listeners.get(type)?.keys() ?? [])];
  }
}
