import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { PluginContext } from "../../../js/guest/src/services/types.ts";
import type { Credentials } from "./credentials.ts";
import type { AgentEvents } from "./events.ts";
import type { ExtensionFile } from "./extensions.ts";
import type { ChangedFile, FileInput } from "./files.ts";
import type { SandboxOption } from "./sandbox/config.ts";
import type { Sandbox } from "./sandbox/handle.ts";
import type { InferOutput, Schema } from "./schema.ts";
import type { Thread } from "./thread.ts";
import type { ToolDefinition } from "./tools.ts";

export type ThinkingLevel = "off" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max";

/** What one run may use. A run's own limit takes the place of its agent's. */
export interface Limits {
  /** In US dollars. The default is 20. */
  budgetUsd?: number;
  /** Of the model. The default is 200. */
  maxRequests?: number;
  /** By default there is none. */
  timeoutMs?: number;
}

export interface AgentOptions<Schemas extends Record<string, Schema> = Record<string, Schema>> extends Limits {
  /** `provider/id`, an id or a display name. It is looked up as each run starts, once the extensions have loaded. */
  model: string;
  /** Is added to Pi's system prompt. */
  systemPrompt?: string;
  /** The default is `{ type: "env" }`. */
  credentials?: Credentials;
  tools?: { [Name in keyof Schemas]: ToolDefinition<Schemas[Name]> };
  events?: AgentEvents;
  /** What each run gets. The default is a confined scratch folder. */
  sandbox?: SandboxOption;
  /** `false` leaves out `read`, `write`, `edit` and `bash`. */
  coreTools?: boolean;
  /** How often a model that ends without the structured output is asked again. The default is 1. */
  maxRepairs?: number;
  /** How often a request is sent again while its provider is unavailable. The default is 5, within a minute. */
  maxRetries?: number;
  pi?: {
    /** In load order. A factory runs in this process, and a path in a child process. */
    extensions?: readonly (((pi: ExtensionAPI & PluginContext) => unknown) | string | URL | ExtensionFile)[];
    thinkingLevel?: ThinkingLevel;
  };
}

export interface RunOptions<S extends Schema | undefined = undefined> extends Limits {
  prompt: string;
  /** Any Standard Schema validator. Its output is the result's `data`. */
  schema?: S;
  /** Are put in the sandbox first. */
  files?: readonly FileInput[];
  /** A mode is made for this run and destroyed after it. A handle stays the caller's. */
  sandbox?: SandboxOption | Sandbox;
  /** Is added to if the run succeeds. It takes one run at a time. */
  thread?: Thread;
  /** Are called after the agent's. */
  events?: AgentEvents;
  pi?: { thinkingLevel?: ThinkingLevel };
  /** The default is the thread's id, or else a new UUID. */
  sessionId?: string;
  signal?: AbortSignal;
}

/** Tokens, and their cost in US dollars. */
export interface Usage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  totalTokens: number;
  cost: { input: number; output: number; cacheRead: number; cacheWrite: number; total: number };
}

/** `length` means that the output limit cut the text off. */
export type FinishReason = "stop" | "length";

export interface RunResult<Data = undefined> {
  data: Data;
  /** All the model's prose, repairs included. */
  text: string;
  /** What the run made or changed, through any tool. */
  files: ChangedFile[];
  finishReason: FinishReason;
  sessionId: string;
  usage: Usage;
}

export interface StreamResult<Data = undefined> {
  /** For one reader. It buffers without a limit, and ends quietly if the run fails. Leaving it stops nothing. */
  textStream: AsyncIterable<string>;
  result: Promise<RunResult<Data>>;
}

export type DataOf<S> = S extends Schema ? InferOutput<S> : undefined;

/** It keeps nothing from one run to the next, and serves any number at once. */
export interface Agent {
  run<S extends Schema | undefined = undefined>(options: RunOptions<S>): Promise<RunResult<DataOf<S>>>;
  stream<S extends Schema | undefined = undefined>(options: RunOptions<S>): StreamResult<DataOf<S>>;
}
