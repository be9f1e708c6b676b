import { decodeUtf8, encodeUtf8 } from "pier:native";
import { unsupported } from "../../runtime/errors.ts";

const isContinuation = (byte = 0) => (byte & 0xc0) === 0x80;

export class TextEncoder {
  readonly encoding = "utf-8";

  encode(text: unknown = ""): Uint8Array {
    return encodeUtf8(String(text).toWellFormed());
  }

  encodeInto(text: string, target: Uint8Array): { read: number; written: number } {
    const bytes = this.encode(text);
    let written = Math.min(bytes.length, target.length);
    while (isContinuation(bytes[written])) written--;
    const fitting = bytes.subarray(0, written);
    target.set(fitting);
    return { read: decodeUtf8(fitting, false)?.length ?? 0, written };
  }
}

export class TextDecoder {
  readonly encoding = "utf-8";
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;
  /** The start of a character that the last piece of a stream ended in. */
  #held = new Uint8Array();
  #atStart = true;

  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    if (!/^utf-?8$/i.test(label.trim())) throw unsupported(`the encoding "${label}"`);
    this.fatal = fatal;
    this.ignoreBOM = ignoreBOM;
  }

  decode(input: ArrayBuffer | ArrayBufferView = new Uint8Array(), { stream = false } = {}): string {
    const added = ArrayBuffer.isView(input)
      ? new Uint8Array(input.buffer, input.byteOffset, input.byteLength)
      : new Uint8Array(input);
    const bytes = new Uint8Array(this.#held.length + added.length);
    bytes.set(this.#held);
    bytes.set(added, this.#held.length);

    const end = stream ? wholeLength(bytes) : bytes.length;
    this.#held = bytes.slice(end);
    const text = decodeUtf8(bytes.subarray(0, end), this.fatal);
    if (text === undefined) throw new TypeError("The encoded data is not valid UTF-8");
    const skipsMark = this.#atStart && !this.ignoreBOM && text.startsWith("\ufeff");
    this.#atStart = !stream || (this.#atStart && end === 0);
    return skipsMark ? text.slice(1) : text;
  }
}

/** The length of `bytes` without an unfinished last character. */
function wholeLength(bytes: Uint8Array): number {
  let start = bytes.length - 1;
  while (start > bytes.length - 4 && isContinuation(bytes[start])) start--;
  const needed = Math.clz32(~((bytes[start] ?? 0) << 24));
  return needed <= 4 && start + needed > bytes.length ? start : bytes.length;
}
