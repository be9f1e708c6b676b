// The service plugin's interface, as its authors see it. It is the part of pi-durable's that Pier provides.

import type {
  Api,
  AssistantMessage,
  ImageContent,
  Message,
  Model,
  MutableModels,
  TextContent,
  ToolCall,
  Usage,
  UserMessage,
} from "@earendil-works/pi-ai";

type Awaitable<T> = T | Promise<T>;
// biome-ignore lint/suspicious/noConfusingVoidType: a hook that has nothing to say needs no `return`.
type Decision<T> = Awaitable<T | undefined | void>;
// biome-ignore lint/suspicious/noExplicitAny: a JSON Schema gives arguments no static type.
type Arguments = any;

/** The default export of a service plugin. It runs once for a workspace. */
export type Plugin = (context: PluginContext) => Awaitable<ServicePlugin>;

export type Log = Record<"debug" | "info" | "warn" | "error", (event: string, fields?: object) => void>;

export type Models = Omit<
  MutableModels,
  "clearProviders" | "login" | "logout" | "streamDeferred" | "fetchDeferred" | "cancelDeferred"
>;

export interface PluginContext {
  /** Secrets included. */
  readonly env: Record<string, string | undefined>;
  readonly workdir: string;
  readonly dataDir: string;
  readonly log: Log;
  readonly models: Models;
  /** In milliseconds. */
  now(): number;
  /** Reports a part that failed while the rest works. */
  problem(text: string): void;
  /** Runs `callback` at shutdown. */
  onClose(callback: () => unknown): void;
  /** From a tool or a hook of that conversation. False if it has no such reminder. */
  cancelReminder(conversationId: string, id: string, context?: CallContext): Promise<boolean>;
}

export interface ServicePlugin {
  readonly name: string;
  readonly tools?: readonly ServiceTool[];
  readonly sections?: readonly Section[];
  readonly hooks?: readonly HookRegistration[];
  readonly wraps?: readonly Wrap[];
}

export interface CallContext {
  readonly abortSignal: AbortSignal | undefined;
}

export interface ServiceTool {
  readonly name: string;
  readonly description: string;
  /** A JSON Schema of an object. */
  readonly parameters: object;
  /** Whether a call that a crash cut off may run again. */
  readonly replay?: "safe" | "unsafe";
  readonly executionMode?: "parallel" | "sequential";
  readonly callers?: readonly ("model" | "tools")[];
  /** Hidden from the model until a result's `control.addTools` names it. */
  readonly deferred?: boolean;
  readonly outputLimits?: OutputLimits;
  prepareArguments?(args: unknown): unknown;
  execute(args: Arguments, api: ToolApi, context: CallContext): Awaitable<ToolResult>;
}

export interface OutputLimits {
  readonly maxBytes?: number;
  readonly maxLines?: number;
  readonly retain?: "head" | "tail";
}

export interface ToolResult {
  /** Defaults to what `api.output` was given. */
  readonly output?: readonly (TextContent | ImageContent)[];
  readonly isError?: boolean;
  readonly details?: unknown;
  readonly structuredOutput?: unknown;
  readonly usage?: Usage;
  readonly diagnostics?: readonly Diagnostic[];
  readonly control?: { readonly addTools?: readonly string[]; readonly terminate?: boolean };
}

export interface Diagnostic {
  readonly severity: "info" | "warn" | "error";
  readonly message: string;
  readonly code?: string;
}

export interface Agent {
  readonly model?: { readonly provider: string; readonly modelId: string };
  readonly thinkingLevel: string;
  readonly cwd: string;
  /** Those that the model is offered. */
  readonly tools: readonly Pick<ServiceTool, "name" | "description" | "parameters">[];
}

interface CommonApi {
  /** The thread's name. */
  readonly conversationId: string;
  readonly models: Models;
  now(): number;
}

export interface ToolApi extends CommonApi {
  /** Unique, and the same when the call runs again. */
  readonly taskId: string;
  readonly callId: string;
  readonly env: { readonly cwd: string };
  agent(context?: CallContext): Promise<Agent>;
  output(chunk: string | Uint8Array): void;
  retainedOutput(): { readonly text: string; readonly truncated: boolean };
  details(value: unknown, context?: CallContext): Promise<void>;
  diagnostic(diagnostic: Diagnostic): void;
  /** What this call stored under `name`, before a crash too. */
  memo<T>(name: string, context: CallContext): Promise<T | undefined>;
  /** Stores `candidate`, unless there is a value already. */
  memo<T>(name: string, candidate: T, context: CallContext): Promise<T>;
  executeTool(name: string, args: object, context?: CallContext): Promise<NestedResult>;
}

export interface NestedResult extends Pick<ToolResult, "details" | "structuredOutput" | "usage"> {
  readonly taskId: string;
  readonly isError: boolean;
  readonly diagnostics: readonly Diagnostic[];
}

export interface Section {
  readonly key: string;
  /** False leaves out the element of the key's name around the text. */
  readonly tag?: boolean;
  render(input: SectionInput, context: CallContext): Awaitable<string | undefined>;
}

export interface SectionInput {
  readonly conversationId: string;
  readonly agent: Agent;
  readonly env: { readonly cwd: string };
  /** The sections of the previous request. */
  readonly shown: Readonly<Record<string, string>>;
}

export type ToolWrap = { readonly kind?: "tool"; readonly tool: string; wrap(tool: ServiceTool): ServiceTool };
export type SectionWrap = { readonly kind?: "section"; readonly section: string; wrap(section: Section): Section };
export type Wrap = ToolWrap | SectionWrap;

export type HookRegistration =
  | { readonly task: "pi.generation"; readonly handlers: Partial<GenerationHooks> }
  | { readonly task: "pi.tool"; readonly handlers: Partial<ToolHooks> }
  | { readonly task: "pi.compaction"; readonly handlers: Partial<CompactionHooks> };

export interface Entry {
  readonly id: string;
  readonly conversationId: string;
  readonly kind: string;
  readonly model: readonly Message[];
}

export interface EntryQuery {
  readonly minEntryId?: string;
  readonly maxEntryId?: string;
  readonly order?: "ascending" | "descending";
}

export interface HookApi extends CommonApi {
  entry(id: string, context?: CallContext): Promise<Entry | undefined>;
  entries(
    query: EntryQuery,
    limit: number,
    cursor?: EntryQuery,
    context?: CallContext,
  ): Promise<{ readonly items: readonly Entry[]; readonly next?: EntryQuery }>;
}

type Hook<Args extends unknown[], Result = undefined> = (
  ...args: [...Args, api: HookApi, context: CallContext]
) => Decision<Result>;

export interface GenerationHooks {
  beforeRequest: Hook<[request: { messages: readonly Message[] }], { messages: readonly Message[] }>;
  beforeProviderRequest: Hook<[request: { model: Model<Api>; payload: unknown }], { payload: unknown }>;
  afterResponse: Hook<[message: AssistantMessage]>;
  onYield: Hook<[answer: AssistantMessage], { kind?: "continue"; continue: UserMessage["content"] }>;
  afterTools: Hook<[assistantEntryId: string, resultEntryIds: readonly string[]]>;
  afterRun: Hook<[run: { reason: "answer" | "terminate"; first: string; answer: string; last: string }]>;
}

export type HookedCall = ToolCall & { readonly parent?: { readonly callId: string } };

export interface ToolHooks {
  beforeTool: Hook<[call: HookedCall], { block?: string; arguments?: object }>;
  afterTool: Hook<[call: HookedCall, result: ToolResult], ToolResult>;
}

export interface Compaction {
  readonly reason: "manual" | "threshold" | "overflow";
  readonly entries: readonly Entry[];
  readonly messages: readonly Message[];
  readonly firstKept: string;
  readonly instructions?: string;
}

export interface CompactionHooks {
  beforeCompact: Hook<
    [compaction: Compaction],
    { kind: "decline" } | { decline: true } | { kind?: "summary"; summary: string }
  >;
}
