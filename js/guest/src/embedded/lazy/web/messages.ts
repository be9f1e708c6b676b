import { Body } from "./body.ts";

const REQUEST_DEFAULTS = {
  redirect: "follow",
  cache: "default",
  credentials: "same-origin",
  mode: "cors",
  integrity: "",
  keepalive: false,
  referrerPolicy: "",
};

type Settings = typeof REQUEST_DEFAULTS;

interface RequestInit extends Partial<Settings> {
  method?: string;
  headers?: object;
  body?: unknown;
  signal?: AbortSignal | null;
}

interface ResponseInit {
  status?: number;
  statusText?: string;
  headers?: object;
}

function addressOf(input: unknown): string {
  let url: URL;
  try {
    url = new URL(`${input}`);
  } catch (cause) {
    throw new TypeError(`Failed to parse URL from ${input}`, { cause });
  }
  if (url.username || url.password)
    throw new TypeError("Request cannot be constructed from a URL that includes credentials");
  return url.href;
}

function methodOf(method: string): string {
  if (!/^[\w!#$%&'*+.^`|~-]+$/.test(method)) throw new TypeError(`'${method}' is not a valid HTTP method.`);
  if (/^(CONNECT|TRACE|TRACK)$/i.test(method)) throw new TypeError(`'${method}' HTTP method is unsupported.`);
  return /^(DELETE|GET|HEAD|OPTIONS|POST|PUT)$/i.test(method) ? method.toUpperCase() : method;
}

export class Request extends Body {
  readonly url: string;
  readonly method: string;
  readonly signal: AbortSignal;

  constructor(input: unknown, given?: RequestInit | null) {
    const init = given ?? {};
    const original = input instanceof Request ? input : undefined;
    const url = original?.url ?? addressOf(input);
    const method = methodOf(init.method ?? original?.method ?? "GET");
    const hasBody = init.body !== undefined && init.body !== null && !(init.body instanceof Body);
    if (hasBody && (method === "GET" || method === "HEAD"))
      throw new TypeError("Request with GET/HEAD method cannot have body.");
    super(init.body ?? original, init.headers ?? original?.headers);
    this.url = url;
    this.method = method;
    this.signal = init.signal ?? original?.signal ?? new AbortController().signal;
    for (const [name, fallback] of Object.entries(REQUEST_DEFAULTS)) {
      Reflect.set(this, name, init[name as keyof Settings] ?? Object(original)[name] ?? fallback);
    }
  }

  clone(): Request {
    return new Request(this, { body: this.split() });
  }

  get [Symbol.toStringTag]() {
    return "Request";
  }
}

export class Response extends Body {
  readonly status: number;
  readonly statusText: string;
  readonly type: string = "default";
  readonly url: string = "";
  readonly redirected: boolean = false;

  constructor(body: unknown = null, { status = 200, statusText = "", headers }: ResponseInit = {}) {
    if (!(status >= 200 && status <= 599))
      throw new RangeError('init["status"] must be in the range of 200 to 599, inclusive.');
    if (body !== null && !(body instanceof Body) && [204, 205, 304].includes(status)) {
      throw new TypeError(`Response constructor: Invalid response status code ${status}`);
    }
    super(body, headers);
    this.status = status;
    this.statusText = statusText;
  }

  static json(value: unknown, init?: ResponseInit): Response {
    return new Response(new Blob([JSON.stringify(value)], { type: "application/json" }), init);
  }

  static redirect(url: string | URL, status = 302): Response {
    if (![301, 302, 303, 307, 308].includes(status)) throw new RangeError(`Invalid status code ${status}`);
    return new Response(null, { status, headers: { location: addressOf(url) } });
  }

  static error(): Response {
    return Object.assign(new Response(), { status: 0, type: "error" });
  }

  get ok(): boolean {
    return this.status >= 200 && this.status < 300;
  }

  clone(): Response {
    const { type, url, redirected } = this;
    return Object.assign(new Response(this.split(), this), { type, url, redirected });
  }

  get [Symbol.toStringTag]() {
    return "Response";
  }
}
