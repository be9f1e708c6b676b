// Pi goes from a session's start, or the end of the agent's work, to the next model request without a timer firing.
// The host takes several tasks over that, so timers that come due meanwhile wait, unless a handler may be awaiting one.

import type { Thread } from "./thread.ts";

/** The host's own limit. A timer that comes due later need not ask. */
const LONGEST_MS = 250;

export class Lull {
  readonly #thread: Thread;
  readonly #began = Date.now();
  /** By timer, so that an interval waits only once. */
  readonly #waiting = new Map<object, () => void>();
  #isOver = false;

  constructor(thread: Thread) {
    this.#thread = thread;
  }

  get holdsTimers(): boolean {
    return this.#waiting.size > 0;
  }

  /** Calls `fire` now, or when the lull ends. */
  admit(timer: object, fire: () => void): void {
    const mayWait = !this.#isOver && !this.#thread.isAnswering && Date.now() - this.#began < LONGEST_MS;
    const isFirst = !this.holdsTimers;
    this.#waiting.set(timer, fire);
    if (!mayWait) this.release();
    else if (isFirst) {
      this.#thread.announceLastWords();
      this.#thread.request("untilLullEnds").then(this.#end, this.#end);
    }
  }

  release(): void {
    for (const [timer, fire] of this.#waiting) {
      this.#waiting.delete(timer);
      fire();
    }
  }

  readonly #end = () => {
    this.#isOver = true;
    this.release();
  };
}
