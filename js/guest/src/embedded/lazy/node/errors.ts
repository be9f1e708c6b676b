// The errors that Node gives for bad arguments.

import { inspect } from "node:util";

export function coded<E extends Error>(error: E, code: string, fields?: object): E & { code: string } {
  if (code.startsWith("ERR_") && code !== "ERR_INVALID_URL")
    Object.defineProperty(error, "toString", { value: withCode, writable: true, configurable: true });
  return Object.assign(error, { code }, fields);
}

function withCode(this: Error & { code: string }): string {
  return `${this.name} [${this.code}]: ${this.message}`;
}

const kindOf = (name: string) => (name.includes(".") ? "property" : "argument");

/** `expected` follows "must be", as in "of type string". */
export function invalidType(name: string, expected: string, actual: unknown): TypeError {
  const subject = name.endsWith(" argument") ? name : `"${name}" ${kindOf(name)}`;
  return coded(
    new TypeError(`The ${subject} must be ${expected}. Received ${describe(actual)}`),
    "ERR_INVALID_ARG_TYPE",
  );
}

export function invalidValue(name: string, actual: unknown, reason = "is invalid"): TypeError {
  return coded(
    new TypeError(`The ${kindOf(name)} '${name}' ${reason}. Received ${inspect(actual)}`),
    "ERR_INVALID_ARG_VALUE",
  );
}

export function outOfRange(name: string, range: string, actual: unknown): RangeError {
  const message = `The value of "${name}" is out of range. It must be ${range}. Received ${actual}`;
  return coded(new RangeError(message), "ERR_OUT_OF_RANGE");
}

export function abortError(signal: AbortSignal): Error {
  return coded(new Error("The operation was aborted", { cause: signal.reason }), "ABORT_ERR", { name: "AbortError" });
}

export function validateString(value: unknown, name: string): asserts value is string {
  if (typeof value !== "string") throw invalidType(name, "of type string", value);
}

export function validateFunction(value: unknown, name: string): asserts value is (...args: unknown[]) => unknown {
  if (typeof value !== "function") throw invalidType(name, "of type function", value);
}

export function validateObject(value: unknown, name: string): asserts value is object {
  if (typeof value !== "object" || !value || Array.isArray(value)) throw invalidType(name, "of type object", value);
}

export function integer(value: unknown, name: string, least = 0, most = Number.MAX_SAFE_INTEGER): number {
  if (typeof value !== "number") throw invalidType(name, "of type number", value);
  if (!Number.isInteger(value)) throw outOfRange(name, "an integer", value);
  if (value < least || value > most) throw outOfRange(name, `>= ${least} && <= ${most}`, value);
  return value;
}

function describe(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  if (typeof value === "function") return `function ${value.name}`;
  if (typeof value === "object")
    return value.constructor ? `an instance of ${value.constructor.name}` : inspect(value, { depth: -1 });
  const shown = typeof value === "string" && value.length > 28 ? `${value.slice(0, 25)}...` : value;
  return `type ${typeof value} (${inspect(shown)})`;
}
