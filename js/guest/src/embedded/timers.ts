// Node's timers, each with an owner.

import { builtin } from "./builtins.ts";
import type { EmbeddedRealm } from "./realm.ts";

type Callback = (...args: unknown[]) => void;

const LONGEST_DELAY = 2 ** 31 - 1;
const PROMISE_FORM = Symbol.for("nodejs.util.promisify.custom");
const now = performance.now.bind(performance);

/** The next timer is last, and of two that are due together, the one that was set first is later. */
const queue: { due: number; id: number; fire(): void }[] = [];
const scheduled = new Map<number, Timeout>();
let lastId = 0;

/** The index of the first entry that is due no later than `due`. */
function positionOf(due: number): number {
  let [low, high] = [0, queue.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((queue[middle]?.due ?? 0) > due) low = middle + 1;
    else high = middle;
  }
  return low;
}

class Timeout {
  readonly #id = ++lastId;
  readonly #owner: EmbeddedRealm;
  readonly #task: () => void;
  readonly #delay: number;
  readonly #repeats: boolean;
  #due = 0;
  #closed = false;
  #referenced = true;

  constructor(owner: EmbeddedRealm, task: () => void, delay: number, repeats: boolean) {
    this.#owner = owner;
    this.#task = task;
    this.#delay = delay;
    this.#repeats = repeats;
    this.refresh();
  }

  refresh(): this {
    this.#unschedule();
    if (this.#closed || this.#owner.closed) return this;
    this.#due = now() + this.#delay;
    queue.splice(positionOf(this.#due), 0, { due: this.#due, id: this.#id, fire: () => this.#fire() });
    scheduled.set(this.#id, this);
    this.#owner.resources.add(this);
    return this;
  }

  close(): this {
    this.#closed = true;
    this.#unschedule();
    return this;
  }

  // No timer keeps the guest alive, so these only keep the flag.
  ref(): this {
    this.#referenced = true;
    return this;
  }

  unref(): this {
    this.#referenced = false;
    return this;
  }

  hasRef(): boolean {
    return this.#referenced;
  }

  [Symbol.toPrimitive](): number {
    return this.#id;
  }

  [Symbol.dispose](): void {
    this.close();
  }

  #fire(): void {
    if (this.#repeats) this.refresh();
    else this.#unschedule();
    const { lull } = this.#owner.thread;
    if (lull) lull.admit(this, () => this.#closed || this.#owner.closed || this.#task());
    else this.#task();
  }

  #unschedule(): void {
    if (!scheduled.delete(this.#id)) return;
    this.#owner.resources.delete(this);
    let index = positionOf(this.#due);
    while (queue[index]?.id !== this.#id) index++;
    queue.splice(index, 1);
  }
}

export function untilNextTimer(): number | undefined {
  return queue.length > 0 ? Math.max(0, (queue.at(-1)?.due ?? 0) - now()) : undefined;
}

export function dueTimer(): (() => void) | undefined {
  return untilNextTimer() === 0 ? queue.at(-1)?.fire : undefined;
}

export function clearTimer(timer: unknown): void {
  (timer instanceof Timeout ? timer : scheduled.get(Number(timer)))?.close();
}

export function createTimers(owner: EmbeddedRealm) {
  const timer =
    (repeats: boolean) =>
    (callback: Callback, delay = 1, ...args: unknown[]) => {
      const milliseconds = delay >= 1 && delay <= LONGEST_DELAY ? Number(delay) : 1;
      return new Timeout(owner, owner.task("timer", callback, args), milliseconds, repeats);
    };
  const timers = {
    setTimeout: timer(false),
    setInterval: timer(true),
    setImmediate: (callback: Callback, ...args: unknown[]) =>
      new Timeout(owner, owner.task("timer", callback, args), 0, false),
    queueMicrotask: (callback: Callback) => void Promise.resolve().then(owner.task("microtask", callback)),
  };
  return withPromiseForms(timers, owner);
}

/** Lets `util.promisify` take `setTimeout` and `setImmediate`. */
export function withPromiseForms<T extends Record<"setTimeout" | "setImmediate", object>>(
  timers: T,
  owner?: EmbeddedRealm,
): T {
  const promises = () => builtin("timers/promises", owner);
  Object.defineProperty(timers.setTimeout, PROMISE_FORM, { get: () => promises()?.setTimeout });
  Object.defineProperty(timers.setImmediate, PROMISE_FORM, { get: () => promises()?.setImmediate });
  return timers;
}
