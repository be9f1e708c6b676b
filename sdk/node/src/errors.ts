import type { Usage } from "./types.ts";

export interface PierErrorOptions {
  cause?: unknown;
  code?: string;
  usage?: Usage;
}

/** What every error of this package is. */
export class PierError extends Error {
  override name = "PierError";
  /** A stable name for the cause, finer than the class, such as `run_budget_exceeded`. */
  readonly code: string | undefined;
  /** What the run had used by the time that it failed. */
  readonly usage: Usage | undefined;

  constructor(message: string, options: PierErrorOptions = {}) {
    super(message, options);
    this.code = options.code;
    this.usage = options.usage;
  }
}

/** A bad option, path, snapshot or model name, or a sandbox that has been destroyed. */
export class InvalidOptionError extends PierError {
  override name = "InvalidOptionError";
}

/** The credentials are malformed or not allowed, or the provider has no key. */
export class CredentialError extends PierError {
  override name = "CredentialError";
}

/** An extension failed to load, or its tool has a name that is taken. */
export class ExtensionError extends PierError {
  override name = "ExtensionError";
}

/** The provider failed, the run was aborted or reached a limit, or the `pier` process died. `code` says which. */
export class TurnError extends PierError {
  override name = "TurnError";
}

/** The model handed in no valid structured output, even after the repairs. */
export class IncompleteResultError extends PierError {
  override name = "IncompleteResultError";
}

/** A sandbox could not be made, read or written. */
export class SandboxError extends PierError {
  override name = "SandboxError";
}

/** It is never thrown. */
export class NotImplementedError extends PierError {
  override name = "NotImplementedError";
}
