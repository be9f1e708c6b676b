// Buffer's methods for numbers, such as `readUInt16BE`, and for byte order.

import { coded, integer, outOfRange } from "../errors.ts";

type Method = (this: Uint8Array, ...args: never[]) => unknown;

export const numberMethods: Record<string, Method> = {};

function field(bytes: Uint8Array, offset: number, size: number): DataView {
  if (bytes.length < size) {
    throw coded(new RangeError("Attempt to access memory outside buffer bounds"), "ERR_BUFFER_OUT_OF_BOUNDS");
  }
  if (offset < 0 || offset > bytes.length - size)
    throw outOfRange("offset", `>= 0 and <= ${bytes.length - size}`, offset);
  return new DataView(bytes.buffer, bytes.byteOffset + integer(offset, "offset"), size);
}

function checkRange(value: number | bigint, size: number, signed: boolean): void {
  const count = 1n << BigInt(8 * size);
  const least = signed ? -count / 2n : 0n;
  if (value < least || value >= least + count)
    throw outOfRange("value", `>= ${least} and <= ${least + count - 1n}`, value);
}

function define(name: string, read: Method, write: Method): void {
  for (const spelling of [name, name.replace("UInt", "Uint")]) {
    Object.assign(numberMethods, { [`read${spelling}`]: read, [`write${spelling}`]: write });
  }
}

/** `type` is DataView's name for it. */
function defineFixed(name: string, type: string, little: boolean): void {
  const size = Number(type.replace(/\D+/, "")) / 8;
  const [get, set] = ["get", "set"].map((verb) => Reflect.get(DataView.prototype, verb + type));
  function read(this: Uint8Array, offset = 0) {
    return get.call(field(this, offset, size), 0, little);
  }
  function write(this: Uint8Array, value: number | bigint, offset = 0) {
    if (!type.startsWith("Float")) checkRange(value, size, !type.includes("Uint"));
    set.call(field(this, offset, size), 0, value, little);
    return offset + size;
  }
  define(name, read, write);
}

function defineVariable(name: string, signed: boolean, little: boolean): void {
  const places = (size: number) =>
    Array.from({ length: integer(size, "byteLength", 1, 6) }, (_, place) => (little ? place : size - 1 - place));
  function read(this: Uint8Array, offset: number, size: number) {
    const view = field(this, offset, size);
    const value = places(size).reduce((sum, index, place) => sum + view.getUint8(index) * 256 ** place, 0);
    return signed && value >= 256 ** size / 2 ? value - 256 ** size : value;
  }
  function write(this: Uint8Array, value: number, offset: number, size: number) {
    const view = field(this, offset, size);
    checkRange(value, size, signed);
    for (const [place, index] of places(size).entries())
      view.setUint8(index, Math.floor(Math.trunc(value) / 256 ** place));
    return offset + size;
  }
  define(name, read, write);
}

for (const [name, type] of Object.entries({ Int: "Int", UInt: "Uint" })) {
  defineFixed(`${name}8`, `${type}8`, false);
  for (const order of ["LE", "BE"]) {
    for (const bits of [16, 32]) defineFixed(name + bits + order, type + bits, order === "LE");
    defineFixed(`Big${name}64${order}`, `Big${type}64`, order === "LE");
    defineVariable(name + order, name === "Int", order === "LE");
  }
}
for (const order of ["LE", "BE"]) {
  defineFixed(`Float${order}`, "Float32", order === "LE");
  defineFixed(`Double${order}`, "Float64", order === "LE");
}
for (const size of [2, 4, 8]) {
  numberMethods[`swap${size * 8}`] = function (this: Uint8Array) {
    if (this.length % size)
      throw coded(new RangeError(`Buffer size must be a multiple of ${size * 8}-bits`), "ERR_INVALID_BUFFER_SIZE");
    for (let start = 0; start < this.length; start += size) this.subarray(start, start + size).reverse();
    return this;
  };
}
