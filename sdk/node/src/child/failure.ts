import {
  CredentialError,
  ExtensionError,
  IncompleteResultError,
  InvalidOptionError,
  type PierError,
  SandboxError,
  TurnError,
} from "../errors.ts";
import type { Usage } from "../types.ts";

/** An error of the Rust crate's. */
export interface Failure {
  kind: string;
  code: string;
  message: string;
  usage: Usage;
}

export type Outcome<T> = { Ok: T } | { Err: Failure };

const CLASSES: Record<string, typeof PierError> = {
  invalid_option: InvalidOptionError,
  credentials: CredentialError,
  extension: ExtensionError,
  incomplete_result: IncompleteResultError,
  sandbox: SandboxError,
};

/** A `TurnError` always has a cause. */
export function errorOf({ kind, code, message: told, usage }: Failure, cause?: unknown): PierError {
  // The crate names a limit by its own option.
  const message =
    kind === "budget" ? told.replace("(max_requests)", "(maxRequests)").replace("(budget)", "(budgetUsd)") : told;
  const Class = CLASSES[kind];
  if (!Class) return new TurnError(message, { code, usage, cause: cause ?? new Error(message) });
  return new Class(message, cause === undefined ? { code, usage } : { code, usage, cause });
}

export function unwrap<T>(outcome: Outcome<T>): T {
  if ("Ok" in outcome) return outcome.Ok;
  throw errorOf(outcome.Err);
}
