import { coded } from "../errors.ts";
import { later, withCallback } from "./later.ts";
import type { Dirent } from "./stats.ts";

export class Dir {
  readonly path: string;
  #entries?: Iterator<Dirent, undefined>;

  constructor(path: string, entries: Dirent[]) {
    this.path = path;
    this.#entries = entries.values();
  }

  readSync(): Dirent | null {
    if (!this.#entries) throw coded(new Error("Directory handle was closed"), "ERR_DIR_CLOSED");
    return this.#entries.next().value ?? null;
  }

  closeSync(): void {
    this.readSync();
    this.#entries = undefined;
  }

  read(callback?: unknown) {
    return callback ? withCallback(() => this.readSync())(callback) : later(() => this.readSync());
  }

  close(callback?: unknown) {
    return callback ? withCallback(() => this.closeSync())(callback) : later(() => this.closeSync());
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Dirent> {
    try {
      for (let entry = this.readSync(); entry; entry = this.readSync()) yield entry;
    } finally {
      this.#entries = undefined;
    }
  }
}
