import * as util from "node:util";
import { deepEqual } from "../deep-equal.ts";
import { coded, invalidValue, validateFunction, validateString } from "../errors.ts";
import { errorMessage, errorName } from "../system-errors.ts";

type Callable = (this: unknown, ...args: unknown[]) => unknown;

const PROMISE_FORM = Symbol.for("nodejs.util.promisify.custom");

export function promisify(original: Callable): unknown {
  validateFunction(original, "original");
  const custom = Reflect.get(original, PROMISE_FORM);
  if (custom) return custom;
  function promised(this: unknown, ...args: unknown[]) {
    return new Promise((resolve, reject) => {
      original.call(this, ...args, (error: unknown, value: unknown) => (error ? reject(error) : resolve(value)));
    });
  }
  return Object.defineProperties(promised, { name: { value: original.name }, [PROMISE_FORM]: { value: promised } });
}
promisify.custom = PROMISE_FORM;

export function callbackify(original: Callable): Callable {
  validateFunction(original, "original");
  return function (...args) {
    const callback = args.pop();
    validateFunction(callback, "last argument");
    const falsy = (reason: unknown) =>
      coded(new Error("Promise was rejected with falsy value"), "ERR_FALSY_VALUE_REJECTION", { reason });
    (original.apply(this, args) as Promise<unknown>).then(
      (value) => process.nextTick(callback, null, value),
      (reason) => process.nextTick(callback, reason || falsy(reason)),
    );
  };
}

export function deprecate(original: Callable, message: string): Callable {
  let warned = false;
  const warn = () => {
    if (!warned) process.emitWarning(message, "DeprecationWarning");
    warned = true;
    return original;
  };
  return new Proxy(original, {
    apply: (_, self, args) => Reflect.apply(warn(), self, args),
    construct: (_, args, target) => Reflect.construct(warn(), args, target),
  });
}

export function inherits(child: Callable, parent: Callable): void {
  Object.defineProperty(child, "super_", { value: parent, writable: true, configurable: true });
  Object.setPrototypeOf(child.prototype, parent.prototype);
}

export function debuglog(section: string) {
  const name = section.toUpperCase();
  const matches = (pattern: string) =>
    pattern.endsWith("*") ? name.startsWith(pattern.slice(0, -1)) : name === pattern;
  const enabled = (process.env.NODE_DEBUG ?? "").toUpperCase().split(",").some(matches);
  const log = (...values: unknown[]) =>
    enabled && console.error("%s %d: %s", name, process.pid, util.format(...values));
  return Object.assign((...values: unknown[]) => void log(...values), { enabled });
}

/** The log is no terminal, so only a caller that skips the check of the stream gets colours. */
export function styleText(format: string | string[], text: string, { validateStream = true } = {}): string {
  validateString(text, "text");
  const styles = [format].flat().filter((name) => name !== "none");
  const codes = styles.map((name) => util.inspect.colors[name as keyof typeof util.inspect.colors]);
  if (codes.includes(undefined)) throw invalidValue("format", format, "must name styles");
  if (validateStream && !/^([123]|true|)$/.test(process.env.FORCE_COLOR ?? "0")) return text;
  return codes.reduceRight((styled, code) => `\x1b[${code?.[0]}m${styled}\x1b[${code?.[1]}m`, text);
}

export async function aborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await new Promise((resolve) => signal.addEventListener("abort", resolve));
}

export const debug = debuglog;
export const { isArray } = Array;
export const isDeepStrictEqual = (one: unknown, other: unknown) => deepEqual(one, other, true);
export const toUSVString = (text: unknown) => `${text}`.toWellFormed();
export const getSystemErrorName = (errno: number) => errorName(-errno);
export const getSystemErrorMessage = (errno: number) => errorMessage(-errno);
