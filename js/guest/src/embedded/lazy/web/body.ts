// What requests and responses share.

import { unsupported } from "../../../runtime/errors.ts";
import { concat } from "../node/buffer/encodings.ts";
import { Blob } from "./blob.ts";
import { FormData } from "./form-data.ts";
import { Headers } from "./headers.ts";

type Stream = ReadableStream<Uint8Array>;

const URL_ENCODED = "application/x-www-form-urlencoded";

function contentOf(source: unknown): { content: Blob | Stream; type?: string } {
  if (source instanceof Blob) return { content: source, type: source.type };
  if (source instanceof FormData) return multipart(source);
  if (ArrayBuffer.isView(source) || source instanceof ArrayBuffer) return { content: new Blob([source]) };
  if (Symbol.asyncIterator in Object(source)) {
    return {
      content: source instanceof ReadableStream ? source : ReadableStream.from(source as AsyncIterable<Uint8Array>),
    };
  }
  const isQuery = typeof source === "object" && source instanceof URLSearchParams;
  return { content: new Blob([`${source}`]), type: `${isQuery ? URL_ENCODED : "text/plain"};charset=UTF-8` };
}

function multipart(form: FormData): { content: Blob; type: string } {
  const boundary = `----formdata-${crypto.randomUUID()}`;
  const lines = (text: string) => text.replace(/\r\n?|\n/g, "\r\n");
  const quoted = (text: string) => `"${text.replace(/["\r\n]/g, encodeURIComponent)}"`;
  const parts = [...form].flatMap(([name, value]) => {
    const head = `--${boundary}\r\nContent-Disposition: form-data; name=${quoted(lines(name))}`;
    if (typeof value === "string") return [`${head}\r\n\r\n${lines(value)}\r\n`];
    return [
      `${head}; filename=${quoted(value.name)}\r\nContent-Type: ${value.type || "application/octet-stream"}\r\n\r\n`,
      value,
      "\r\n",
    ];
  });
  return { content: new Blob([...parts, `--${boundary}--\r\n`]), type: `multipart/form-data; boundary=${boundary}` };
}

export class Body {
  readonly #headers: Headers;
  /** A blob becomes a stream only if somebody asks for one. */
  #content: Blob | Stream | null = null;
  #used = false;

  /** Takes over the content of a `source` that is a body itself. */
  constructor(source: unknown, headers?: object) {
    this.#headers = new Headers(headers);
    if (source instanceof Body) this.#content = source.#take();
    else if (source !== null && source !== undefined) {
      const { content, type } = contentOf(source);
      this.#content = content;
      if (type && !this.#headers.has("content-type")) this.#headers.set("content-type", type);
    }
  }

  get headers(): Headers {
    return this.#headers;
  }

  get body(): Stream | null {
    if (this.#content instanceof Blob) this.#content = this.#content.stream();
    return this.#content;
  }

  get bodyUsed(): boolean {
    // The polyfill's record of whether the stream has been read or cancelled.
    return this.#used || Boolean(Object(this.#content)._disturbed);
  }

  async bytes(): Promise<Uint8Array<ArrayBuffer>> {
    const content = this.#take();
    if (content instanceof Blob) return content.bytes();
    const pieces: Uint8Array[] = [];
    for await (const piece of content ?? []) {
      if (!(piece instanceof Uint8Array)) throw new TypeError("Received non-Uint8Array chunk");
      pieces.push(piece);
    }
    return concat(pieces);
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return (await this.bytes()).buffer;
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(await this.bytes());
  }

  async json(): Promise<unknown> {
    return JSON.parse(await this.text());
  }

  async blob(): Promise<Blob> {
    return new Blob([await this.bytes()], { type: this.#headers.get("content-type") ?? "" });
  }

  async formData(): Promise<FormData> {
    const type = this.#headers.get("content-type");
    if (!type?.startsWith(URL_ENCODED)) throw unsupported(`reading ${type} as a form on the embedded engine`);
    const form = new FormData();
    for (const [name, value] of new URLSearchParams(await this.text())) form.append(name, value);
    return form;
  }

  /** A body with the same content, for a clone to take over. */
  protected split(): Body {
    this.#checkUnused();
    const twin = new Body(null);
    const content = this.#content;
    [this.#content, twin.#content] = content === null || content instanceof Blob ? [content, content] : content.tee();
    return twin;
  }

  #take(): Blob | Stream | null {
    this.#checkUnused();
    this.#used = this.#content !== null;
    return this.#content;
  }

  #checkUnused(): void {
    if (this.bodyUsed || Object(this.#content).locked)
      throw new TypeError("Body is unusable: Body has already been read");
  }
}
