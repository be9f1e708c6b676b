import { random } from "pier:native/crypto";
import { crypto } from "../web/crypto.ts";
import { bytesOf } from "./buffer/encodings.ts";
import { integer, outOfRange } from "./errors.ts";

const LARGEST_RANGE = 2 ** 48;

export const webcrypto = crypto;
export const { subtle, getRandomValues, randomUUID } = crypto;

/** Calls back if the last argument is a function, and else returns. */
function withCallbackForm<A extends unknown[], R>(compute: (...args: A) => R) {
  return (...args: unknown[]) => {
    const callback = args.at(-1);
    if (typeof callback !== "function") return compute(...(args as A));
    return process.nextTick(callback, null, compute(...(args.slice(0, -1) as A)));
  };
}

export function randomFillSync<T extends ArrayBuffer | ArrayBufferView>(target: T, offset = 0, size?: number): T {
  const unit = Reflect.get(target, "BYTES_PER_ELEMENT") ?? 1;
  const room = target.byteLength - integer(offset * Number(unit), "offset", 0, target.byteLength);
  bytesOf(target).set(
    random(integer(size === undefined ? room : size * Number(unit), "size", 0, room)),
    target.byteLength - room,
  );
  return target;
}

export const randomFill = withCallbackForm(randomFillSync);
export const randomBytes = withCallbackForm((size: number) =>
  Buffer.from(random(integer(size, "size", 0, 2 ** 31 - 1)).buffer),
);

export const randomInt = withCallbackForm((first: number, second?: number) => {
  const [min, max] = second === undefined ? [0, first] : [first, second];
  const range = integer(max, "max", Number.MIN_SAFE_INTEGER) - integer(min, "min", Number.MIN_SAFE_INTEGER);
  if (range <= 0) throw outOfRange("max", `greater than the value of "min" (${min})`, max);
  if (range >= LARGEST_RANGE) throw outOfRange("max - min", `<= ${LARGEST_RANGE - 1}`, range);
  // Draws past the last whole multiple of the range would favour small results.
  for (;;) {
    const draw = random(6).reduce((sum, byte) => sum * 256 + byte, 0);
    if (draw < LARGEST_RANGE - (LARGEST_RANGE % range)) return min + (draw % range);
  }
});
