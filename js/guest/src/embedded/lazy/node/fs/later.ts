// The asynchronous forms make the synchronous call at once, and report its outcome in a later task.

import { afterThisTask, currentRealm } from "../../../kernel.ts";
import { validateFunction } from "../errors.ts";

type Callback = (error: unknown, ...results: unknown[]) => void;

const isMisuse = (error: unknown) => error instanceof TypeError || error instanceof RangeError;

/** Throws at once for bad arguments, as Node does. */
export function callLater(call: () => unknown[], callback: Callback): void {
  let outcome: unknown[];
  try {
    outcome = [null, ...call()];
  } catch (error) {
    if (isMisuse(error)) throw error;
    outcome = [error];
  }
  afterThisTask(currentRealm().task("callback", callback, outcome));
}

export function later<T>(call: () => T): Promise<T> {
  return new Promise((resolve, reject) =>
    callLater(
      () => [call()],
      (error, value) => (error ? reject(error) : resolve(value as T)),
    ),
  );
}

/** `results` makes the callback's arguments after the first. */
export function withCallback<A extends unknown[], R>(
  call: (...args: A) => R,
  results = (value: R, _: unknown[]): unknown[] => (value === undefined ? [] : [value]),
) {
  return (...args: unknown[]) => {
    const callback = typeof args.at(-1) === "function" ? args.pop() : undefined;
    validateFunction(callback, "cb");
    callLater(() => results(call(...(args as A)), args), callback);
  };
}

export function withPromise<A extends unknown[], R>(call: (...args: A) => R) {
  return (...args: A) => later(() => call(...args));
}
