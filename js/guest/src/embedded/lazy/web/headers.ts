const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;

function nameOf(name: unknown, method: string): string {
  if (!TOKEN.test(`${name}`)) throw new TypeError(`Headers.${method}: "${name}" is an invalid header name.`);
  return `${name}`.toLowerCase();
}

/** The error leaves the value out, since it may be a key. */
function checked(value: unknown, name: string): string {
  const text = `${value}`.replace(/^[\t\n\r ]+|[\t\n\r ]+$/g, "");
  if (/[\0\r\n\u0100-\uffff]/.test(text)) throw new TypeError(`The header "${name}" has an invalid value.`);
  return text;
}

export class Headers {
  readonly #values = new Map<string, string[]>();

  constructor(init: object = {}) {
    for (const pair of Symbol.iterator in init ? (init as Iterable<unknown[]>) : Object.entries(init)) {
      if (pair.length !== 2)
        throw new TypeError(`Headers constructor: expected name/value pair to be length 2, found ${pair.length}.`);
      this.append(pair[0], pair[1]);
    }
  }

  append(name: unknown, value: unknown): void {
    const key = nameOf(name, "append");
    this.#values.set(key, [...(this.#values.get(key) ?? []), checked(value, key)]);
  }

  set(name: unknown, value: unknown): void {
    const key = nameOf(name, "set");
    this.#values.set(key, [checked(value, key)]);
  }

  get(name: unknown): string | null {
    const key = nameOf(name, "get");
    return this.#values.get(key)?.join(key === "cookie" ? "; " : ", ") ?? null;
  }

  getSetCookie(): string[] {
    return [...(this.#values.get("set-cookie") ?? [])];
  }

  has(name: unknown): boolean {
    return this.#values.has(nameOf(name, "has"));
  }

  delete(name: unknown): void {
    this.#values.delete(nameOf(name, "delete"));
  }

  entries() {
    const valuesOf = (name: string) => (name === "set-cookie" ? this.getSetCookie() : [this.get(name) as string]);
    const names = [...this.#values.keys()].sort();
    return names.flatMap((name) => valuesOf(name).map((value): [string, string] => [name, value])).values();
  }

  keys() {
    return this.entries().map(([name]) => name);
  }

  values() {
    return this.entries().map(([, value]) => value);
  }

  forEach(visit: (value: string, name: string, headers: this) => void, self?: unknown): void {
    for (const [name, value] of this) visit.call(self, value, name, this);
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  get [Symbol.toStringTag]() {
    return "Headers";
  }
}
