import { random, startHash } from "pier:native/crypto";
import { lackingMembers } from "pier:provided";
import { defineLacking } from "../../kernel.ts";
import { bytesOf } from "../node/buffer/encodings.ts";

const LARGEST_FILL = 65536;

async function digest(algorithm: string | { name: string }, data: ArrayBuffer | ArrayBufferView): Promise<ArrayBuffer> {
  const [, bits] = /^SHA-(\d+)$/i.exec(typeof algorithm === "string" ? algorithm : algorithm.name) ?? [];
  const state = startHash(`sha${bits}`);
  if (!state) throw new DOMException("Unrecognized algorithm name", "NotSupportedError");
  if (typeof data !== "object") throw new TypeError("The data to digest must be an ArrayBuffer or a view of one");
  state.update(bytesOf(data));
  return state.digest().buffer;
}

function getRandomValues<T extends ArrayBufferView>(target: T): T {
  if (!/^(Big)?(Int|Uint)/.test(Reflect.get(Object(target), Symbol.toStringTag))) {
    throw new DOMException("The data argument must be an integer-type TypedArray", "TypeMismatchError");
  }
  if (target.byteLength > LARGEST_FILL)
    throw new DOMException("The requested length exceeds 65,536 bytes", "QuotaExceededError");
  bytesOf(target).set(random(target.byteLength));
  return target;
}

function randomUUID(): string {
  const [version, variant] = [6, 8];
  const bytes = random(16).map((byte, index) =>
    index === version ? (byte & 0x0f) | 0x40 : index === variant ? (byte & 0x3f) | 0x80 : byte,
  );
  return bytes.toHex().replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

export const crypto = {
  getRandomValues,
  randomUUID,
  subtle: defineLacking({ digest }, "crypto.subtle", lackingMembers["crypto.subtle"]),
};
