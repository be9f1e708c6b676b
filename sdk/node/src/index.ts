export type { Plugin, PluginContext, ServicePlugin } from "../../../js/guest/src/services/types.ts";
export { createAgent } from "./agent.ts";
export type { CredentialBlob, CredentialStore, Credentials, StoredCredential } from "./credentials.ts";
export { normalizeCredentials } from "./credentials.ts";
export {
  CredentialError,
  ExtensionError,
  IncompleteResultError,
  InvalidOptionError,
  NotImplementedError,
  PierError,
  PierError as RuncellError,
  SandboxError,
  TurnError,
} from "./errors.ts";
export type { AgentEvents } from "./events.ts";
export type { ExtensionFile } from "./extensions.ts";
export type { ChangedFile, FileInput, NormalizedFile } from "./files.ts";
export { assertSafeWorkspacePath, normalizeFiles } from "./files.ts";
export type { SandboxConfig, SandboxOption, SandboxProvider, SandboxSession } from "./sandbox/config.ts";
export { resolveSandboxConfig } from "./sandbox/config.ts";
export type { ExecOptions, ExecResult, Sandbox, SandboxSnapshot } from "./sandbox/handle.ts";
export { createSandbox, createVirtualSandbox, restoreSandbox } from "./sandbox/handle.ts";
export { createSandboxProvider } from "./sandbox/provider.ts";
export type { InferOutput, Schema } from "./schema.ts";
export type { Thread, ThreadMessage, ThreadState } from "./thread.ts";
export { createThread, threadFromJSON } from "./thread.ts";
export type { ToolContent, ToolContentInput } from "./tool-content.ts";
export { isToolContent, TOOL_CONTENT_TYPE, toolContent } from "./tool-content.ts";
export type { ToolContext, ToolDefinition } from "./tools.ts";
export type * from "./types.ts";
