// `fetch` through the host, which makes the connections and checks the `net` grants.

import type { UnderlyingSource } from "node:stream/web";
import type { Peer } from "./peer.ts";

/** Pieces read ahead. A short body thus ends by itself, and frees its connection, even if nobody reads it. */
const READ_AHEAD = 4;
/** In bytes. As base64, it must fit in a frame. */
const LARGEST_BODY = 40 * 2 ** 20;

interface Head {
  status: number;
  statusText: string;
  headers: [string, string][];
  url: string;
  redirected: boolean;
  hasBody: boolean;
}

interface Failure {
  code: string | null;
  message: string;
}

export function createFetch(peer: Peer): typeof fetch {
  let lastId = 0;
  return async function fetch(input, init) {
    const request = new Request(input, init);
    request.signal.throwIfAborted();
    if (request.url.startsWith("data:")) return fetchData(request.url);

    const exchange = new Exchange(peer, ++lastId, request.signal);
    const { url, method, redirect, headers } = request;
    const body = request.body ? await exchange.unlessAborted(encodeBody(request)) : undefined;
    const head = await exchange.send({ url, method, redirect, headers: [...headers], body }).catch((error) => {
      throw withAddress(error, url);
    });
    return toResponse(head, head.hasBody ? exchange.body() : null);
  };
}

/** One request and its response, as the host knows them. */
class Exchange {
  readonly #peer: Peer;
  readonly #id: number;
  readonly #signal: AbortSignal;
  readonly #closed = new AbortController();

  constructor(peer: Peer, id: number, signal: AbortSignal) {
    this.#peer = peer;
    this.#id = id;
    this.#signal = signal;
  }

  async send(request: object): Promise<Head> {
    try {
      return await this.unlessAborted(this.#ask<Head>("fetch", { id: this.#id, ...request }, "fetch failed"));
    } catch (error) {
      this.#close();
      throw error;
    }
  }

  body(): ReadableStream<Uint8Array> {
    const source: UnderlyingSource<Uint8Array> = {
      start: (controller) => {
        const abort = () => {
          controller.error(this.#signal.reason);
          this.#close();
        };
        if (this.#signal.aborted) return abort();
        this.#signal.addEventListener("abort", abort);
        this.#closed.signal.addEventListener("abort", () => this.#signal.removeEventListener("abort", abort));
      },
      pull: async (controller) => {
        const piece = await this.#ask<string | null>("fetchRead", this.#id, "terminated");
        if (piece === null) controller.close();
        else controller.enqueue(new Uint8Array(Buffer.from(piece, "base64")));
      },
      cancel: () => this.#close(),
    };
    return new ReadableStream(source, { highWaterMark: READ_AHEAD });
  }

  unlessAborted<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const abort = () => reject(this.#signal.reason);
      if (this.#signal.aborted) abort();
      this.#signal.addEventListener("abort", abort);
      work.then(resolve, reject).finally(() => this.#signal.removeEventListener("abort", abort));
    });
  }

  async #ask<T>(method: string, value: unknown, summary: string): Promise<T> {
    const answer = await this.#peer.request(method, undefined, value, { signal: this.#closed.signal });
    const result = answer as { Ok: T } | { Err: Failure };
    if ("Ok" in result) return result.Ok;
    throw networkError(summary, result.Err);
  }

  #close(): void {
    this.#closed.abort();
    this.#peer.notify("fetchClose", undefined, this.#id);
  }
}

async function encodeBody(request: Request): Promise<string | undefined> {
  const bytes = await request.arrayBuffer();
  if (bytes.byteLength <= LARGEST_BODY) return Buffer.from(bytes).toString("base64");
  throw networkError("fetch failed", { code: null, message: `the body is larger than ${LARGEST_BODY >> 20} MiB` });
}

/** As Node's. A refusal also gives its reason in the message, which is all that most extensions show. */
function networkError(summary: string, { code, message }: Failure): TypeError {
  const cause = Object.assign(new Error(message), code && { code });
  return new TypeError(code === "ERR_ACCESS_DENIED" ? `${summary}: ${message}` : summary, { cause });
}

/** Node's message for a connection that failed names the address. */
function withAddress(error: TypeError | undefined, url: string): unknown {
  const cause = error?.cause as (Error & Failure) | undefined;
  if (!cause?.code || !/^E(CONNREFUSED|HOSTUNREACH|NETUNREACH)$/.test(cause.code)) return error;
  const { hostname, port, protocol } = new URL(url);
  const host = hostname === "localhost" ? "127.0.0.1" : hostname;
  cause.message = `connect ${cause.code} ${host}:${port || (protocol === "https:" ? 443 : 80)}`;
  return error;
}

function toResponse(head: Head, body: ReadableStream<Uint8Array> | null): Response {
  // The constructor takes fewer statuses than a server may send.
  const status = head.status >= 200 && head.status <= 599 ? head.status : 599;
  return describe(new Response(body, { status, statusText: head.statusText, headers: head.headers }), head);
}

function describe(response: Response, head: Pick<Head, "status" | "url" | "redirected">): Response {
  const clone = response.clone.bind(response);
  return Object.defineProperties(response, {
    status: { value: head.status },
    url: { value: head.url },
    redirected: { value: head.redirected },
    type: { value: "basic" },
    clone: { value: () => describe(clone(), head) },
  });
}

function fetchData(url: string): Response {
  const [, type, base64, data] = /^data:([^,]*?)(;base64)?,([^#]*)/i.exec(url) ?? [];
  if (data === undefined) throw networkError("fetch failed", { code: null, message: "failed to fetch the data URL" });
  const bytes = data.replace(/%([0-9a-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
  const headers = { "content-type": type || "text/plain;charset=US-ASCII" };
  const body = new Uint8Array(Buffer.from(bytes, base64 ? "base64" : "latin1"));
  return describe(new Response(body, { statusText: "OK", headers }), { status: 200, url, redirected: false });
}
