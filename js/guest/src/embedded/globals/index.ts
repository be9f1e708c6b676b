// The globals that QuickJS lacks.

import { globals, lackingMembers } from "pier:provided";
import { defineLacking, defineLazy } from "../builtins.ts";
import { chunk } from "../chunks.ts";
import { OWNED_GLOBALS } from "../compiled.ts";
import { currentRealm } from "../realm.ts";
import { clearTimer, withPromiseForms } from "../timers.ts";

/** The methods that depend on a locale, by the chunk and the export that replace them. */
const LOCALIZED: [prototype: object, method: string, chunk: string, name: string][] = [
  [Date.prototype, "toLocaleString", "embedded.intl.dates", "formatDateAndTime"],
  [Date.prototype, "toLocaleDateString", "embedded.intl.dates", "formatDate"],
  [Date.prototype, "toLocaleTimeString", "embedded.intl.dates", "formatTime"],
  [Number.prototype, "toLocaleString", "embedded.intl.numbers", "formatNumber"],
  [BigInt.prototype, "toLocaleString", "embedded.intl.numbers", "formatNumber"],
  [String.prototype, "localeCompare", "embedded.intl.collation", "compare"],
];

export function installGlobals(): void {
  const forwarded = OWNED_GLOBALS.filter((name) => name !== "process").map((name) => [
    name,
    (...args: unknown[]) => Reflect.apply(currentRealm().globals[name], undefined, args),
  ]);
  const values = {
    ...withPromiseForms(Object.fromEntries(forwarded)),
    global: globalThis,
    clearTimeout: clearTimer,
    clearInterval: clearTimer,
    clearImmediate: clearTimer,
  };
  for (const [name, value] of Object.entries(values)) define(globalThis, name, value);
  Object.defineProperty(globalThis, "process", {
    get: () => currentRealm().globals.process,
    set: (value) => define(globalThis, "process", value),
    configurable: true,
  });

  for (const [file, names] of globals) {
    for (const name of names.split(" ")) defineLazy(globalThis, name, () => chunk(file)[name], false);
  }
  // QuickJS's own has a `timeOrigin` that is no time of day.
  const now = performance.now.bind(performance);
  const createPerformance = () => ({ now, timeOrigin: Date.now() - now() });
  defineLazy(
    globalThis,
    "performance",
    () => defineLacking(createPerformance(), "performance", lackingMembers.performance),
    false,
  );

  withZoneName("toString");
  withZoneName("toTimeString");
  for (const [prototype, method, file, name] of LOCALIZED) {
    define(prototype, method, function (this: unknown, ...args: unknown[]) {
      return (chunk(file)[name] as (...args: unknown[]) => unknown)(this, ...args);
    });
  }
}

/** V8 adds the zone's name. Without its tables, only that of UTC is known. */
function withZoneName(method: "toString" | "toTimeString"): void {
  const plain = Date.prototype[method];
  define(Date.prototype, method, function (this: Date) {
    const text = plain.call(this);
    const isUtc = text.endsWith("GMT+0000") && [0, 6].every((month) => new Date(2000, month).getTimezoneOffset() === 0);
    return isUtc ? `${text} (Coordinated Universal Time)` : text;
  });
}

function define(target: object, name: string, value: unknown): void {
  Object.defineProperty(target, name, { value, writable: true, configurable: true });
}
