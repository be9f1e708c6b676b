import { compare } from "pier:native/text";
import { bytesOf } from "./buffer/encodings.ts";
import { isBoxedPrimitive } from "./util/types.ts";

type Equal = (one: unknown, other: unknown) => boolean;

const isObject = (value: unknown): value is object => typeof value === "object" && value !== null;
const tagOf = (value: object) => Object.prototype.toString.call(value);

/** The equality of `assert.deepStrictEqual`, or if not `strict`, of `assert.deepEqual`. */
export function deepEqual(actual: unknown, expected: unknown, strict: boolean): boolean {
  // The pairs that are being compared. One that comes up again is part of a cycle, and adds no difference.
  const open = new Map<object, Set<object>>();
  const equal: Equal = (one, other) => {
    if (Object.is(one, other)) return true;
    // biome-ignore lint/suspicious/noDoubleEquals: this is the loose comparison
    if (!isObject(one) || !isObject(other)) return !strict && !isObject(one) && !isObject(other) && one == other;
    if (tagOf(one) !== tagOf(other) || (strict && Object.getPrototypeOf(one) !== Object.getPrototypeOf(other)))
      return false;
    const partners = open.get(one) ?? new Set();
    if (partners.has(other)) return true;
    open.set(one, partners.add(other));
    const isEqual =
      sameContents(one, other, equal) && (ArrayBuffer.isView(one) || sameProperties(one, other, equal, strict));
    partners.delete(other);
    return isEqual;
  };
  return equal(actual, expected);
}

/** Compares what properties do not show. The two are of one kind. */
function sameContents(one: object, other: object, equal: Equal): boolean {
  const sameIn = (...keys: string[]) => keys.every((key) => equal(Reflect.get(one, key), Reflect.get(other, key)));
  if (Array.isArray(one)) return sameIn("length");
  if (one instanceof Date || isBoxedPrimitive(one)) return Object.is(one.valueOf(), other.valueOf());
  if (one instanceof RegExp) return sameIn("source", "flags", "lastIndex");
  if (one instanceof Error) return sameIn("name", "message", "cause", "errors");
  if (one instanceof URL) return sameIn("href");
  if (ArrayBuffer.isView(one) || one instanceof ArrayBuffer)
    return compare(bytesOf(one), bytesOf(other as ArrayBuffer)) === 0;
  if (one instanceof Map || one instanceof Set) return sameEntries(one, other as typeof one, equal);
  return !(one instanceof WeakMap || one instanceof WeakSet || one instanceof Promise);
}

function sameEntries(one: Map<unknown, unknown> | Set<unknown>, other: typeof one, equal: Equal): boolean {
  const unmatched = new Map<unknown, unknown>(other.entries());
  const takeMatch = ([key, value]: [unknown, unknown]) => {
    if (unmatched.has(key) && equal(value, unmatched.get(key))) return unmatched.delete(key);
    const match = unmatched.entries().find((entry) => equal(key, entry[0]) && equal(value, entry[1]));
    return match !== undefined && unmatched.delete(match[0]);
  };
  return one.size === other.size && one.entries().every(takeMatch);
}

function sameProperties(one: object, other: object, equal: Equal, withSymbols: boolean): boolean {
  const shows = (value: object, key: PropertyKey) => Object.prototype.propertyIsEnumerable.call(value, key);
  const keysOf = (value: object) =>
    withSymbols ? Reflect.ownKeys(value).filter((key) => shows(value, key)) : Object.keys(value);
  const keys = keysOf(one);
  return (
    keys.length === keysOf(other).length &&
    keys.every((key) => shows(other, key) && equal(Reflect.get(one, key), Reflect.get(other, key)))
  );
}
