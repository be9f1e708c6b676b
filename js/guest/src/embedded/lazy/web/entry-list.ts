/** Named values in order, of which a name may have several: what URLSearchParams and FormData share. */
export abstract class EntryList<Value> {
  #entries: [string, Value][] = [];

  /** Makes a value of what `append` or `set` was given. */
  protected abstract convert(value: unknown, ...rest: unknown[]): Value;

  protected changed(): void {}

  protected replaceAll(entries: [string, Value][]): void {
    this.#entries = entries;
  }

  append(name: string, value: unknown, ...rest: unknown[]): void {
    this.#entries.push([usv(name), this.convert(value, ...rest)]);
    this.changed();
  }

  set(name: string, value: unknown, ...rest: unknown[]): void {
    const entry: [string, Value] = [usv(name), this.convert(value, ...rest)];
    const first = this.#entries.findIndex(this.#matcher(name));
    this.#entries = this.#entries.filter(([known]) => known !== entry[0]);
    this.#entries.splice(first < 0 ? this.#entries.length : first, 0, entry);
    this.changed();
  }

  delete(name: string, value?: unknown): void {
    const matches = this.#matcher(name, value);
    this.#entries = this.#entries.filter((entry) => !matches(entry));
    this.changed();
  }

  get(name: string): Value | null {
    return this.#entries.find(this.#matcher(name))?.[1] ?? null;
  }

  getAll(name: string): Value[] {
    return this.#entries.filter(this.#matcher(name)).map(([, value]) => value);
  }

  has(name: string, value?: unknown): boolean {
    return this.#entries.some(this.#matcher(name, value));
  }

  *entries(): Generator<[string, Value]> {
    for (let index = 0; index < this.#entries.length; index++) yield [...(this.#entries[index] as [string, Value])];
  }

  keys() {
    return this.entries().map(([name]) => name);
  }

  values() {
    return this.entries().map(([, value]) => value);
  }

  forEach(visit: (value: Value, name: string, list: this) => void, self?: unknown): void {
    for (const [name, value] of this.entries()) visit.call(self, value, name, this);
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  #matcher(name: string, value?: unknown): (entry: [string, Value]) => boolean {
    const wanted = usv(name);
    return (entry) => entry[0] === wanted && (value === undefined || entry[1] === usv(value));
  }
}

/** Web IDL's conversion to a string of whole characters. */
export const usv = (value: unknown) => `${value}`.toWellFormed();
