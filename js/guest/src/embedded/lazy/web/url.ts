import { change, type Part, type Parts, parse, parseQuery, writeQuery } from "pier:native/urls";
import { coded } from "../node/errors.ts";
import { EntryList, usv } from "./entry-list.ts";

const PARTS: Part[] = ["protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "hash"];

/** Tells the URL that a query belongs to of its new text. */
const owners = new WeakMap<URLSearchParams, (query: string) => void>();
let reread: (query: URLSearchParams, text: string) => void;

export class URLSearchParams extends EntryList<string> {
  static {
    reread = (query, text) => query.replaceAll(parseQuery(text.startsWith("?") ? text.slice(1) : text));
  }

  constructor(init: unknown = "") {
    super();
    if (typeof init !== "object" || !init) {
      reread(this, usv(init ?? ""));
      return;
    }
    for (const pair of Symbol.iterator in init ? (init as Iterable<Iterable<string>>) : Object.entries(init)) {
      const [name, ...values] = pair;
      if (values.length !== 1)
        throw coded(new TypeError("Each query pair must be an iterable [name, value] tuple"), "ERR_INVALID_TUPLE");
      this.append(name as string, values[0]);
    }
  }

  get size(): number {
    return [...this].length;
  }

  sort(): void {
    this.replaceAll([...this].sort(([one], [other]) => Number(one > other) - Number(one < other)));
    this.changed();
  }

  override toString(): string {
    return writeQuery([...this]);
  }

  get [Symbol.toStringTag]() {
    return "URLSearchParams";
  }

  protected convert(value: unknown): string {
    return usv(value);
  }

  protected override changed(): void {
    owners.get(this)?.(this.toString());
  }
}

const tryParse = (input: unknown, base?: unknown) => parse(usv(input), base === undefined ? undefined : usv(base));

function parseOrThrow(input: unknown, base?: unknown): Parts {
  const parts = tryParse(input, base);
  if (parts) return parts;
  throw coded(new TypeError("Invalid URL"), "ERR_INVALID_URL", {
    input: usv(input),
    ...(base !== undefined && { base: usv(base) }),
  });
}

export class URL {
  #parts: Parts;
  #query?: URLSearchParams;

  static {
    for (const part of PARTS) {
      Object.defineProperty(URL.prototype, part, {
        enumerable: true,
        configurable: true,
        get(this: URL) {
          return this.#parts[part];
        },
        set(this: URL, value) {
          this.#become(change(this.href, part, usv(value)) ?? this.#parts);
        },
      });
    }
  }

  constructor(input: unknown, base?: unknown) {
    this.#parts = parseOrThrow(input, base);
  }

  static canParse(input: unknown, base?: unknown): boolean {
    return tryParse(input, base) !== undefined;
  }

  static parse(input: unknown, base?: unknown): URL | null {
    return URL.canParse(input, base) ? new URL(input, base) : null;
  }

  get href(): string {
    return this.#parts.href;
  }

  set href(input: unknown) {
    this.#become(parseOrThrow(input));
  }

  get origin(): string {
    return this.#parts.origin;
  }

  get searchParams(): URLSearchParams {
    if (!this.#query) {
      this.#query = new URLSearchParams(this.#parts.search);
      owners.set(this.#query, (text) => {
        this.#parts = change(this.href, "search", text) ?? this.#parts;
      });
    }
    return this.#query;
  }

  toString(): string {
    return this.href;
  }

  toJSON(): string {
    return this.href;
  }

  get [Symbol.toStringTag]() {
    return "URL";
  }

  [Symbol.for("nodejs.util.inspect.custom")](
    _: number,
    options: object,
    inspect: (value: unknown, options: object) => string,
  ) {
    return `URL ${inspect(this.#parts, options)}`;
  }

  #become(parts: Parts): void {
    this.#parts = parts;
    if (this.#query) reread(this.#query, parts.search);
  }
}
