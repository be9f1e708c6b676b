import { compare, find, findLast, utf8Length } from "pier:native/text";
import { coded, integer, invalidType, invalidValue } from "../errors.ts";
import { concat, decode, encode, encodingOf, findEncoding, wholeLength } from "./encodings.ts";
import { numberMethods } from "./numbers.ts";

type Sought = string | number | Uint8Array;

const BYTES = "an instance of Buffer or Uint8Array";
const INSPECTED_BYTES = 50;

// Slices and other derived arrays are made with this class, which takes Uint8Array's arguments.
class Bytes extends Uint8Array {
  override toString(encoding?: string, start = 0, end = this.length): string {
    const isWhole = start <= 0 && end >= this.length;
    return decode(isWhole ? this : this.subarray(Math.max(start, 0), Math.max(end, 0)), encoding);
  }

  toJSON() {
    return { type: "Buffer", data: [...this] };
  }

  override slice(start?: number, end?: number) {
    return this.subarray(start, end);
  }

  write(text: string, ...rest: (number | string | undefined)[]): number {
    if (typeof text !== "string") throw coded(new TypeError("argument must be a string"), "ERR_INVALID_ARG_TYPE");
    const encoding = encodingOf(rest.find((value) => typeof value === "string"));
    const [offset = 0, length = this.length] = rest.map((value) => (typeof value === "string" ? undefined : value));
    const room = Math.min(this.length - integer(offset, "offset", 0, this.length), length);
    const bytes = encode(text, encoding).subarray(0, room);
    const fitting =
      encoding === "utf8"
        ? wholeLength(bytes, encoding)
        : bytes.length - (encoding === "utf16le" ? bytes.length % 2 : 0);
    this.set(bytes.subarray(0, fitting), offset);
    return fitting;
  }

  copy(target: Uint8Array, targetStart = 0, start = 0, end = this.length): number {
    const room = Math.max(checked(target, "target").length - targetStart, 0);
    const bytes = this.subarray(start, Math.min(end, start + room));
    if (bytes.length > 0) target.set(bytes, targetStart);
    return bytes.length;
  }

  equals(other: Uint8Array): boolean {
    return compare(this, checked(other, "otherBuffer")) === 0;
  }

  compare(target: Uint8Array, targetStart?: number, targetEnd?: number, start?: number, end?: number): number {
    return compare(this.subarray(start, end), checked(target, "target").subarray(targetStart, targetEnd));
  }

  override fill(value: Sought, ...rest: (number | string | undefined)[]): this {
    const [start, end] = rest.filter((argument) => typeof argument !== "string");
    const pattern = sought(
      value === "" ? 0 : value,
      rest.find((argument) => typeof argument === "string"),
    );
    if (pattern.length === 0) throw invalidValue("value", value);
    if (pattern.length === 1) return super.fill(pattern[0] as number, start, end);
    const range = this.subarray(start, end);
    range.set(pattern.subarray(0, range.length));
    for (let filled = pattern.length; filled < range.length; filled *= 2) range.copyWithin(filled, 0, filled);
    return this;
  }

  override indexOf(value: Sought, from?: number | string, encoding?: string): number {
    if (typeof from === "string") return this.indexOf(value, 0, from);
    const start = Math.min(Math.max(position(from, this.length) ?? 0, 0), this.length);
    if (typeof value === "number") return super.indexOf(value & 0xff, start);
    const found = find(this.subarray(start), sought(value, encoding));
    return found === undefined ? -1 : start + found;
  }

  override lastIndexOf(value: Sought, from?: number | string, encoding?: string): number {
    if (typeof from === "string") return this.lastIndexOf(value, undefined, from);
    const [part, last] = [sought(value, encoding), position(from, this.length) ?? this.length];
    return last < 0 && part.length > 0 ? -1 : (findLast(this.subarray(0, Math.max(last, 0) + part.length), part) ?? -1);
  }

  override includes(value: Sought, from?: number | string, encoding?: string): boolean {
    return this.indexOf(value, from, encoding) !== -1;
  }

  [Symbol.for("nodejs.util.inspect.custom")](): string {
    const more = this.length - INSPECTED_BYTES;
    const shown = this.toString("hex", 0, INSPECTED_BYTES).replace(/..(?!$)/g, "$& ");
    return `<Buffer ${shown}${more > 0 ? ` ... ${more} more byte${more > 1 ? "s" : ""}` : ""}>`;
  }
}

const adopt = (bytes: Uint8Array): Bytes => Object.setPrototypeOf(bytes, Bytes.prototype);

function checked(value: unknown, name: string): Uint8Array {
  if (value instanceof Uint8Array) return value;
  throw invalidType(name, BYTES, value);
}

function sought(value: Sought, encoding?: string): Uint8Array {
  if (typeof value === "string") return encode(value, encoding);
  return value instanceof Uint8Array ? value : Uint8Array.of(value);
}

function position(offset: number | undefined, length: number): number | undefined {
  if (offset === undefined || Number.isNaN(offset)) return undefined;
  return Math.trunc(offset < 0 ? offset + length : offset);
}

function from(value: unknown, encodingOrOffset?: string | number, length?: number): Bytes {
  if (typeof value === "string") return adopt(encode(value, typeof encodingOrOffset === "string" && encodingOrOffset));
  if (value instanceof ArrayBuffer || value instanceof SharedArrayBuffer) {
    return new Bytes(value as ArrayBuffer, Number(encodingOrOffset ?? 0), length);
  }
  if (value instanceof String) return from(value.valueOf(), encodingOrOffset);
  if (typeof value === "object" && value) {
    if ("length" in value) return new Bytes(value as number[]);
    if ("type" in value && value.type === "Buffer" && "data" in value) return from(value.data);
  }
  const expected = "of type string or an instance of Buffer, ArrayBuffer, or Array or an Array-like Object";
  throw invalidType("first argument", expected, value);
}

function alloc(size: number, fill?: Sought, encoding?: string): Bytes {
  const bytes = new Bytes(integer(typeof size === "number" ? Math.trunc(size) : size, "size"));
  return fill ? bytes.fill(fill, encoding) : bytes;
}

function byteLength(value: unknown, encoding?: string): number {
  if (typeof value === "string") {
    return (findEncoding(encoding) ?? "utf8") === "utf8" ? utf8Length(value) : encode(value, encoding).length;
  }
  if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) return value.byteLength;
  throw invalidType("string", "of type string or an instance of Buffer or ArrayBuffer", value);
}

/** The form that Node has deprecated. */
function construct(value: unknown, encodingOrOffset?: string | number, length?: number): Bytes {
  return typeof value === "number" ? alloc(value) : from(value, encodingOrOffset, length);
}

Object.setPrototypeOf(construct, Uint8Array);
Object.defineProperties(construct, { name: { value: "Buffer" }, [Symbol.species]: { value: Bytes } });
construct.prototype = Object.assign(Bytes.prototype, numberMethods, { constructor: construct });

export const Buffer = Object.assign(construct, {
  poolSize: 8192,
  from,
  of: (...bytes: number[]) => from(bytes),
  alloc,
  allocUnsafe: (size: number) => alloc(size),
  allocUnsafeSlow: (size: number) => alloc(size),
  byteLength,
  isBuffer: (value: unknown) => value instanceof Bytes,
  isEncoding: (label: unknown) => typeof label === "string" && findEncoding(label) !== undefined,
  compare: (one: unknown, other: unknown) => compare(checked(one, "buf1"), checked(other, "buf2")),
  concat(list: unknown[], length?: number) {
    if (!Array.isArray(list)) throw invalidType("list", "an instance of Array", list);
    return adopt(
      concat(
        list.map((part, index) => checked(part, `list[${index}]`)),
        length,
      ),
    );
  },
}) as unknown as BufferConstructor;
