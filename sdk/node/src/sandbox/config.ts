import { resolve } from "node:path";
import { check, checkedEnv, isRecord, isText } from "../check.ts";

/** As much of a session of the AI SDK's sandbox providers as Pier uses. Paths are absolute. */
export interface SandboxSession {
  readonly id?: string;
  readonly defaultWorkingDirectory: string;
  run(options: {
    command: string;
    workingDirectory?: string;
    env?: Record<string, string>;
    abortSignal?: AbortSignal;
  }): PromiseLike<{ exitCode: number; stdout: string; stderr: string }>;
  /** Gives null if there is no such file. */
  readBinaryFile(options: { path: string; abortSignal?: AbortSignal }): PromiseLike<Uint8Array | null>;
  /** Makes the folders above the file. */
  writeBinaryFile(options: { path: string; content: Uint8Array; abortSignal?: AbortSignal }): PromiseLike<void>;
  stop?(): PromiseLike<void>;
  /** Is called in place of `stop`. */
  destroy?(): PromiseLike<void>;
}

export interface SandboxProvider {
  readonly specificationVersion: "harness-sandbox-v1";
  readonly providerId: string;
  createSession(options?: { sessionId?: string; abortSignal?: AbortSignal }): PromiseLike<SandboxSession>;
  resumeSession?(options: { sessionId: string; abortSignal?: AbortSignal }): PromiseLike<SandboxSession>;
}

export type SandboxConfig =
  /** A new folder that the kernel confines the tools to, with no network. */
  | { type: "virtual"; env?: Record<string, string | undefined> }
  /** A folder of yours. Nothing is confined, so you must say that something else is the boundary. */
  | {
      type: "host";
      rootDir: string;
      isolation: "external";
      env?: Record<string, string | undefined>;
      inheritHostEnv?: boolean;
    }
  | { type: "custom"; provider: SandboxProvider };

export type SandboxOption = "virtual" | SandboxConfig;

/** Checks a sandbox's mode, and gives it as an object. */
export function resolveSandboxConfig(option: SandboxOption = "virtual"): SandboxConfig {
  const config: SandboxConfig = option === "virtual" ? { type: "virtual" } : option;
  const type: unknown = isRecord(config as unknown) ? config.type : config;
  check(type !== "vercel", 'there is no vercel sandbox: give its provider as { type: "custom", provider }');
  switch (config?.type) {
    case "virtual":
      return config.env === undefined ? { type: "virtual" } : { type: "virtual", env: checkedEnv(config.env) };
    case "host":
      check(isText(config.rootDir), "a host sandbox needs a rootDir");
      check(config.isolation === "external", 'a host sandbox confines nothing, so it needs isolation: "external"');
      return { ...config, rootDir: resolve(config.rootDir), ...(config.env && { env: checkedEnv(config.env) }) };
    case "custom": {
      const { provider } = config;
      const isProvider =
        provider?.specificationVersion === "harness-sandbox-v1" && typeof provider.createSession === "function";
      check(isProvider && isText(provider.providerId), 'a custom sandbox needs a "harness-sandbox-v1" provider');
      return { type: "custom", provider };
    }
    default:
      check(false, 'sandbox must be "virtual", or have the type virtual, host or custom. Only a run takes a handle.');
  }
}
