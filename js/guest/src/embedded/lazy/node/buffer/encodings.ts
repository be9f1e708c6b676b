// Node's encodings of bytes as text.

import { decodeUtf8, encodeUtf8 } from "pier:native/text";
import { coded, invalidType } from "../errors.ts";

type Bytes = Uint8Array<ArrayBuffer>;

interface Codec {
  encode(text: string): Bytes;
  decode(bytes: Uint8Array): string;
}

export type Encoding = keyof typeof CODECS;

const latin1: Codec = { encode: (text) => codeUnits(text, Uint8Array), decode: fromCodeUnits };

const CODECS = {
  utf8: { encode: (text) => encodeUtf8(text.toWellFormed()), decode: (bytes) => decodeUtf8(bytes, false) as string },
  latin1,
  ascii: { encode: latin1.encode, decode: (bytes) => fromCodeUnits(bytes.map((byte) => byte & 0x7f)) },
  utf16le: {
    encode: (text) => codeUnits(text, Uint16Array),
    decode: (bytes) => fromCodeUnits(new Uint16Array(new Uint8Array(bytes).buffer, 0, bytes.length >> 1)),
  },
  hex: { encode: fromHex, decode: (bytes) => bytes.toHex() },
  base64: { encode: fromBase64, decode: (bytes) => bytes.toBase64() },
  base64url: { encode: fromBase64, decode: (bytes) => bytes.toBase64({ alphabet: "base64url", omitPadding: true }) },
} satisfies Record<string, Codec>;

const ALIASES = new Map<string, Encoding>([
  ["utf-8", "utf8"],
  ["binary", "latin1"],
  ["utf-16le", "utf16le"],
  ["ucs2", "utf16le"],
  ["ucs-2", "utf16le"],
]);

export function findEncoding(label: unknown): Encoding | undefined {
  const name = String(label).toLowerCase();
  return Object.hasOwn(CODECS, name) ? (name as Encoding) : ALIASES.get(name);
}

export function encodingOf(label: unknown): Encoding {
  const encoding = label ? findEncoding(label) : "utf8";
  if (!encoding) throw coded(new TypeError(`Unknown encoding: ${label}`), "ERR_UNKNOWN_ENCODING");
  return encoding;
}

export const encode = (text: string, encoding?: unknown): Bytes => CODECS[encodingOf(encoding)].encode(text);
export const decode = (bytes: Uint8Array, encoding?: unknown): string => CODECS[encodingOf(encoding)].decode(bytes);

/** A view of the same memory. */
export function bytesOf(source: ArrayBufferLike | ArrayBufferView): Uint8Array {
  return ArrayBuffer.isView(source)
    ? new Uint8Array(source.buffer, source.byteOffset, source.byteLength)
    : new Uint8Array(source);
}

/** The bytes of an argument that may be text or a view. */
export function dataOf(data: unknown, encoding?: unknown, name = "data"): Uint8Array {
  if (typeof data === "string") return encode(data, encoding);
  if (ArrayBuffer.isView(data)) return bytesOf(data);
  throw invalidType(name, "of type string or an instance of Buffer, TypedArray, or DataView", data);
}

export function concat(
  parts: readonly Uint8Array[],
  length = parts.reduce((sum, part) => sum + part.length, 0),
): Bytes {
  const whole = new Uint8Array(length);
  let offset = 0;
  for (const part of parts) {
    if (offset >= length) break;
    whole.set(offset + part.length > length ? part.subarray(0, length - offset) : part, offset);
    offset += part.length;
  }
  return whole;
}

const isContinuation = (byte = 0) => (byte & 0xc0) === 0x80;

/** The length of `bytes` without a last character, or group of Base64, that more bytes could complete. */
export function wholeLength(bytes: Uint8Array, encoding: Encoding): number {
  const { length } = bytes;
  if (encoding === "base64" || encoding === "base64url") return length - (length % 3);
  if (encoding === "utf16le") {
    const even = length - (length % 2);
    return ((bytes[even - 1] ?? 0) & 0xfc) === 0xd8 ? even - 2 : even;
  }
  if (encoding !== "utf8") return length;
  let start = length - 1;
  while (start > length - 4 && isContinuation(bytes[start])) start--;
  const needed = Math.clz32(~((bytes[start] ?? 0) << 24));
  return needed <= 4 && needed > 1 && start + needed > length ? start : length;
}

function codeUnits(text: string, Units: Uint8ArrayConstructor | Uint16ArrayConstructor): Bytes {
  const units = new Units(text.length);
  for (let index = 0; index < text.length; index++) units[index] = text.charCodeAt(index);
  return new Uint8Array(units.buffer);
}

function fromCodeUnits(units: Uint8Array | Uint16Array): string {
  const pieces: string[] = [];
  for (let start = 0; start < units.length; start += 8192) {
    pieces.push(Reflect.apply(String.fromCharCode, undefined, units.subarray(start, start + 8192)));
  }
  return pieces.join("");
}

/** Text that is in order never meets the patterns below, which are slow. */
function strictly(decode: () => Bytes): Bytes | undefined {
  try {
    return decode();
  } catch {
    return undefined;
  }
}

/** Node stops at the first pair that is not hexadecimal. */
function fromHex(text: string): Bytes {
  return strictly(() => Uint8Array.fromHex(text)) ?? Uint8Array.fromHex(text.slice(0, text.search(/[^\da-f]|$/i) & ~1));
}

/** Node takes both alphabets, skips other characters, and stops at padding. */
function fromBase64(text: string): Bytes {
  const bytes =
    strictly(() => Uint8Array.fromBase64(text)) ??
    strictly(() => Uint8Array.fromBase64(text, { alphabet: "base64url" }));
  if (bytes) return bytes;
  const [data = ""] = text.split("=", 1);
  const digits = data
    .replaceAll("-", "+")
    .replaceAll("_", "/")
    .replace(/[^A-Za-z\d+/]+/g, "");
  return Uint8Array.fromBase64(digits.length % 4 === 1 ? digits.slice(0, -1) : digits);
}
