// A failure has Node's fields. A message that the caller leaves out is worded more briefly than Node's.

import * as util from "node:util";
import { deepEqual } from "./deep-equal.ts";
import { validateFunction } from "./errors.ts";

type Message = string | Error | undefined;
type Outcome = { error: unknown } | undefined;

interface Failure {
  actual?: unknown;
  expected?: unknown;
  operator?: string;
  message?: string;
}

class AssertionError extends Error {
  constructor({ actual, expected, operator, message }: Failure) {
    super(message ?? `${util.inspect(actual)} ${operator} ${util.inspect(expected)}`);
    Object.assign(this, { generatedMessage: message === undefined, code: "ERR_ASSERTION", actual, expected, operator });
  }
}
AssertionError.prototype.name = "AssertionError";

/** `failure.message` is for when the caller gave none. */
function raise(message: Message, failure: Failure): never {
  if (message instanceof Error) throw message;
  const error = new AssertionError({ ...failure, message: message ?? failure.message });
  throw Object.assign(error, { generatedMessage: message === undefined });
}

function comparison(operator: string, holds: (actual: unknown, expected: unknown) => boolean) {
  return (actual: unknown, expected: unknown, message?: Message) => {
    if (!holds(actual, expected)) raise(message, { actual, expected, operator });
  };
}

function ok(actual: unknown, message?: Message): void {
  if (!actual) raise(message, { actual, expected: true, operator: "==" });
}

function outcomeOf(code: unknown): Outcome {
  validateFunction(code, "fn");
  try {
    return void code();
  } catch (error) {
    return { error };
  }
}

function settled(code: unknown): Promise<Outcome> {
  return Promise.resolve(typeof code === "function" ? code() : code).then(
    () => undefined,
    (error) => ({ error }),
  );
}

function fits(error: unknown, expected: unknown): boolean {
  if (expected instanceof RegExp) return expected.test(String(error));
  if (typeof expected === "function") {
    if (expected.prototype && error instanceof expected) return true;
    return expected !== Error && !(expected.prototype instanceof Error) && expected(error) === true;
  }
  const keys = [...Object.keys(expected ?? {}), ...(expected instanceof Error ? ["name", "message"] : [])];
  return keys.every((key) => {
    const [found, wanted] = [Object(error)[key], Object(expected)[key]];
    return wanted instanceof RegExp && typeof found === "string" ? wanted.test(found) : deepEqual(found, wanted, true);
  });
}

function expectError(operator: string, noun: string, outcome: Outcome, [expected, message]: unknown[]): void {
  if (typeof expected === "string") [expected, message] = [undefined, expected];
  const missing = `Missing expected ${noun}${message ? `: ${message}` : "."}`;
  if (!outcome) raise(missing, { expected, operator });
  if (!fits(outcome.error, expected)) raise(message as Message, { actual: outcome.error, expected, operator });
}

function expectNoError(operator: string, noun: string, outcome: Outcome, [expected]: unknown[]): void {
  if (!outcome) return;
  if (typeof expected !== "string" && !fits(outcome.error, expected)) throw outcome.error;
  raise(`Got unwanted ${noun}.\nActual message: "${Object(outcome.error).message}"`, {
    actual: outcome.error,
    operator,
  });
}

// biome-ignore lint/suspicious/noDoubleEquals: this is the loose comparison
const looselyEqual = (one: unknown, other: unknown) => one == other || Object.is(one, other);

const members = {
  AssertionError,
  ok,
  fail: (message?: Message) => raise(message, { operator: "fail", message: "Failed" }),
  equal: comparison("==", looselyEqual),
  notEqual: comparison("!=", (one, other) => !looselyEqual(one, other)),
  strictEqual: comparison("strictEqual", Object.is),
  notStrictEqual: comparison("notStrictEqual", (one, other) => !Object.is(one, other)),
  deepEqual: comparison("deepEqual", (one, other) => deepEqual(one, other, false)),
  notDeepEqual: comparison("notDeepEqual", (one, other) => !deepEqual(one, other, false)),
  deepStrictEqual: comparison("deepStrictEqual", (one, other) => deepEqual(one, other, true)),
  notDeepStrictEqual: comparison("notDeepStrictEqual", (one, other) => !deepEqual(one, other, true)),
  match: comparison("match", (text, pattern) => typeof text === "string" && (pattern as RegExp).test(text)),
  doesNotMatch: comparison(
    "doesNotMatch",
    (text, pattern) => typeof text === "string" && !(pattern as RegExp).test(text),
  ),
  throws: (code: unknown, ...rest: unknown[]) => expectError("throws", "exception", outcomeOf(code), rest),
  doesNotThrow: (code: unknown, ...rest: unknown[]) =>
    expectNoError("doesNotThrow", "exception", outcomeOf(code), rest),
  rejects: async (code: unknown, ...rest: unknown[]) => expectError("rejects", "rejection", await settled(code), rest),
  doesNotReject: async (code: unknown, ...rest: unknown[]) =>
    expectNoError("doesNotReject", "rejection", await settled(code), rest),
  ifError(actual: unknown) {
    const message = () =>
      `ifError got unwanted exception: ${actual instanceof Error ? actual.message : util.inspect(actual)}`;
    if (actual !== null && actual !== undefined) raise(message(), { actual, expected: null, operator: "ifError" });
  },
};

const strict = Object.assign((value: unknown, message?: Message) => ok(value, message), members, {
  equal: members.strictEqual,
  notEqual: members.notStrictEqual,
  deepEqual: members.deepStrictEqual,
  notDeepEqual: members.notDeepStrictEqual,
});

export default Object.assign(ok, members, { strict: Object.assign(strict, { strict }) });
