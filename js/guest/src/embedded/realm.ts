// Who owns what, so that a fault is charged to one extension and a closed thread leaves nothing behind.

import type { FaultListener, Realm } from "../runtime/platform.ts";
import { createProcess } from "./globals/process.ts";
import { Loader } from "./loader.ts";
import { sourceFrames } from "./stack.ts";
import { createTimers, type Timer, type TimerOwner } from "./timers.ts";

const realmsOfThread = new WeakMap<object, EmbeddedRealm[]>();

/**
 * The realm whose code was last called. QuickJS carries no context across `await`, but every task belongs to one
 * thread and its promise jobs run before the next task, so this is at least in the right thread.
 */
let current: EmbeddedRealm | undefined;
let depth = 0;

export class EmbeddedRealm implements Realm, TimerOwner {
  readonly timers = new Set<Timer>();
  readonly globals;
  readonly onFault: FaultListener;
  closed = false;
  readonly #loader: Loader;
  readonly #siblings: EmbeddedRealm[];

  constructor(thread: object, onFault: FaultListener) {
    const timers = createTimers(this);
    this.globals = { ...timers, process: createProcess(thread, timers.queueMicrotask) };
    this.onFault = onFault;
    this.#loader = new Loader(this.globals);
    this.#siblings = realmsOfThread.get(thread) ?? [];
    this.#siblings.push(this);
    realmsOfThread.set(thread, this.#siblings);
  }

  async importDefault(file: string): Promise<unknown> {
    return (await this.run(() => this.#loader.import("/", file))).default;
  }

  run<T>(code: () => T): T {
    const outer = depth++ > 0 ? current : this;
    current = this;
    try {
      return code();
    } finally {
      depth--;
      current = outer;
    }
  }

  close(): void {
    this.closed = true;
    for (const timer of this.timers) timer.close();
  }

  /** The realm in this one's thread that made `error`, as far as its stack tells. */
  blame(error: unknown): EmbeddedRealm {
    for (const { file } of sourceFrames(error)) {
      const owner = [this, ...this.#siblings].find((realm) => realm.#loader.has(file));
      if (owner) return owner;
    }
    return this;
  }
}

/** The realm of code that reaches timers or `process` through `globalThis`. */
export function currentRealm(): EmbeddedRealm {
  if (!current) throw new Error("No extension is running");
  return current;
}

/** Charges an error that nothing caught. */
export function reportFault(activity: string, error: unknown, suspect = current): void {
  if (suspect) suspect.blame(error).onFault(activity, error);
  else console.error(error);
}

const rejections = new Map<object, { reason: unknown; suspect?: EmbeddedRealm }>();

export function trackRejection(promise: object, reason: unknown, handled: boolean): void {
  if (handled) rejections.delete(promise);
  else rejections.set(promise, { reason, suspect: current });
}

/** Called when a task's promise jobs have run, so a rejection still without a handler will stay so. */
export function reportRejections(): void {
  for (const [promise, { reason, suspect }] of rejections) {
    rejections.delete(promise);
    reportFault("unhandledRejection", reason, suspect);
  }
}
