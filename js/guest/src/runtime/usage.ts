import { isObject } from "./json.ts";

const COUNTS = ["input", "output", "cacheRead", "cacheWrite", "totalTokens"];
const COSTS = ["input", "output", "cacheRead", "cacheWrite", "total"];

/** A usage as the host stores it. Extensions estimate, so theirs may hold fractions or NaN. */
export function wholeTokens(usage: unknown): object | undefined {
  if (!isObject(usage)) return undefined;
  const amount = (value: unknown) => (Number.isFinite(value) ? Math.max(0, value as number) : 0);
  const cost = isObject(usage.cost) ? usage.cost : {};
  const counts = usage.reasoning === undefined ? COUNTS : [...COUNTS, "reasoning"];
  return {
    ...Object.fromEntries(counts.map((name) => [name, Math.round(amount(usage[name]))])),
    cost: Object.fromEntries(COSTS.map((name) => [name, amount(cost[name])])),
  };
}
