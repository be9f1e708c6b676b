import { format, inspect } from "node:util";
import { host, withSourceLocations } from "../kernel.ts";

const counts = new Map<string, number>();
const starts = new Map<string, number>();

function log(...values: unknown[]): void {
  // Node's formatter is large, and most messages do without it.
  const isPlain = values.every((value) => typeof value === "string" && !value.includes("%"));
  host.log(withSourceLocations(isPlain ? values.join(" ") : format(...values)));
}

function timeLog(label = "default", ...values: unknown[]): void {
  const start = starts.get(label);
  if (start !== undefined) log("%s: %sms", label, (performance.now() - start).toFixed(3), ...values);
}

/** Every level goes to the host's log. */
export const console = {
  log,
  info: log,
  warn: log,
  error: log,
  debug: log,
  group: log,
  groupCollapsed: log,
  groupEnd() {},
  clear() {},
  dir: (value: unknown, options = {}) => log(inspect(value, options)),
  table: (value: unknown) => log(value),
  trace: (...values: unknown[]) => log(Object.assign(new Error(format(...values)), { name: "Trace" })),
  assert: (holds: unknown, ...values: unknown[]) => void (holds || log("Assertion failed:", ...values)),
  count(label = "default") {
    counts.set(label, (counts.get(label) ?? 0) + 1);
    log("%s: %d", label, counts.get(label));
  },
  countReset: (label = "default") => void counts.delete(label),
  time: (label = "default") => void starts.set(label, performance.now()),
  timeLog,
  timeEnd(label = "default") {
    timeLog(label);
    starts.delete(label);
  },
};
