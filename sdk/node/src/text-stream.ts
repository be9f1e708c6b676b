/** Buffers for one reader. */
export class TextStream implements AsyncIterable<string> {
  #pieces: string[] = [];
  #wake?: () => void;
  #hasEnded = false;

  push(piece: string): void {
    if (!this.#hasEnded) this.#pieces.push(piece);
    this.#wake?.();
  }

  end(): void {
    this.#hasEnded = true;
    this.#wake?.();
  }

  async *[Symbol.asyncIterator](): AsyncIterator<string> {
    try {
      while (this.#pieces.length > 0 || !this.#hasEnded) {
        if (this.#pieces.length > 0) yield* this.#pieces.splice(0);
        else await new Promise<void>((wake) => (this.#wake = wake));
      }
    } finally {
      this.#hasEnded = true;
    }
  }
}
