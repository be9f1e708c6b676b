// Options come from JavaScript too, so their types promise nothing.

import { InvalidOptionError } from "./errors.ts";
import type { Limits } from "./types.ts";

const THINKING_LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];
const LARGEST_COUNT = 2 ** 32 - 1;

export function check(condition: unknown, problem: string): asserts condition {
  if (!condition) throw new InvalidOptionError(problem, { code: "option_invalid" });
}

export function isRecord(value: unknown): value is Record<string, unknown> & object {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function isText(value: unknown): value is string {
  return typeof value === "string" && value.trim() !== "";
}

export function checkCount(name: string, value: number | undefined): void {
  const fits = value === undefined || (Number.isInteger(value) && value >= 0 && value <= LARGEST_COUNT);
  check(fits, `${name} must be a whole number, 0 or more`);
}

export function checkChoice(name: string, value: string | undefined, choices: string[]): void {
  check(value === undefined || choices.includes(value), `${name} must be one of ${choices.join(", ")}`);
}

/** The options that agents and runs share. */
export function checkCommon({
  budgetUsd,
  maxRequests,
  timeoutMs,
  pi,
}: Limits & { pi?: { thinkingLevel?: string } }): void {
  check(budgetUsd === undefined || (Number.isFinite(budgetUsd) && budgetUsd >= 0), "budgetUsd must be 0 or more");
  checkCount("maxRequests", maxRequests);
  checkCount("timeoutMs", timeoutMs);
  checkChoice("pi.thinkingLevel", pi?.thinkingLevel, THINKING_LEVELS);
}

/** Without the variables that are undefined. */
export function checkedEnv(env: Record<string, string | undefined> = {}): Record<string, string> {
  check(isRecord(env), "env must be an object of strings");
  const entries = Object.entries(env).filter(([, value]) => value !== undefined);
  for (const [name, value] of entries) check(typeof value === "string", `env.${name} must be a string`);
  return Object.fromEntries(entries) as Record<string, string>;
}
