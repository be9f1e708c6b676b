/** First in, first out. An array's own `shift` moves all that remains, once there is much of it. */
export class Queue<T> {
  #arrived: T[] = [];
  /** In reverse, so that the next is the last. */
  #leaving: T[] = [];

  get length(): number {
    return this.#arrived.length + this.#leaving.length;
  }

  /** Returns the new length. */
  push(item: T): number {
    this.#arrived.push(item);
    return this.length;
  }

  shift(): T | undefined {
    if (this.#leaving.length === 0) [this.#leaving, this.#arrived] = [this.#arrived.reverse(), this.#leaving];
    return this.#leaving.pop();
  }
}
