import type * as util from "node:util";
import { unsupportedMethods } from "../../runtime/errors.ts";
import { chunk } from "../chunks.ts";
import { sourceFrames } from "../stack.ts";

/** Every level goes to `write`, which takes one message without its line break. */
export function createConsole(write: (text: string) => void) {
  // Node's formatter shows a nested error by its stack alone, which in QuickJS lacks the message.
  Object.defineProperty(Error.prototype, Symbol.for("nodejs.util.inspect.custom"), {
    writable: true,
    configurable: true,
    value(this: Error) {
      return describeError(this);
    },
  });
  const log = (...values: unknown[]) => write(format(values));
  return {
    ...unsupportedMethods("console", ["count", "countReset", "time", "timeEnd", "timeLog"]),
    log,
    info: log,
    warn: log,
    error: log,
    debug: log,
    group: log,
    groupCollapsed: log,
    groupEnd: () => {},
    dir: (value: unknown) => log(value),
    table: (value: unknown) => log(value),
    trace: (...values: unknown[]) => log(Object.assign(new Error(format(values)), { name: "Trace" })),
    assert: (holds: unknown, ...values: unknown[]) => void (holds || log("Assertion failed:", ...values)),
  };
}

function format(values: unknown[]): string {
  const shown = values.map((value) => (value instanceof Error ? describeError(value) : value));
  // Node's formatter is large, and most messages do without it.
  const isPlain = shown.every((value) => typeof value === "string" && !value.includes("%"));
  return isPlain ? shown.join(" ") : chunk<typeof util>("format").format(...shown);
}

function describeError(error: Error): string {
  return [String(error), ...Array.from(sourceFrames(error), (frame) => frame.text)].join("\n");
}
