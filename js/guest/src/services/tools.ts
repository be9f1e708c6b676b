// A service plugin's tool as one of Pi's.

import type { ExtensionToolContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { messageOf, unsupported, unsupportedMethods, unsupportedProperties } from "../runtime/errors.ts";
import type { Extension } from "../runtime/extension.ts";
import type { Thread } from "../runtime/thread.ts";
import { agentOf, commonApi, environment } from "./api.ts";
import { BoundedText, checkResult, fromPiResult, type PiResult, textOf, toPiResult, withinLimits } from "./results.ts";
import type { Service } from "./service.ts";
import type { CallContext, Diagnostic, NestedResult, ServiceTool, ToolApi, ToolResult } from "./types.ts";

const TASK_METHODS = ["commit", "createTask", "getTask", "waitForTask", "conversation"];
const MEMO_ENTRY = "pier.memo";
/** In milliseconds. Each report carries all the output so far. */
const PROGRESS_INTERVAL = 100;

/** `member` is the plugin's place in the thread. */
export function toDefinition(member: Extension, tool: ServiceTool): ToolDefinition {
  const { name, description, parameters, replay, executionMode, callers = ["model", "tools"], deferred } = tool;
  const { promptSnippet, promptGuidelines, defaultActive } = tool as unknown as ToolDefinition;
  const [byModel, byTools] = [callers.includes("model"), callers.includes("tools")];
  const definition: ToolDefinition = {
    ...{ name, description, replay, executionMode, promptSnippet, promptGuidelines },
    label: name,
    parameters: parameters as never,
    exposure: byTools ? (byModel && !deferred ? "direct" : "deferred") : byModel ? "model-only" : "hidden",
    defaultActive: defaultActive !== false && !deferred,
    prepareArguments: tool.prepareArguments?.bind(tool) as never,
    execute: (callId, args, abortSignal, onUpdate, context) =>
      member.realm.run(() => new Invocation(member, tool, callId, context, onUpdate).run(args, { abortSignal })),
  };
  return definition;
}

class Invocation {
  readonly #thread: Thread;
  readonly #tool: ServiceTool;
  readonly #api: ToolApi;
  readonly #onUpdate?: (partial: PiResult) => void;
  readonly #streamed: BoundedText;
  readonly #diagnostics: Diagnostic[] = [];
  #decoder?: InstanceType<typeof TextDecoder>;
  #details: unknown;
  #lastProgress = 0;

  constructor(
    { thread, service }: Extension,
    tool: ServiceTool,
    callId: string,
    piContext: ExtensionToolContext,
    onUpdate?: (partial: PiResult) => void,
  ) {
    this.#thread = thread;
    this.#tool = tool;
    this.#onUpdate = onUpdate;
    this.#streamed = new BoundedText(tool.outputLimits);
    const taskId = thread.ask<string>("callKey", callId);
    const own: Omit<ToolApi, "conversationId" | "models" | "now"> = {
      ...unsupportedMethods("api", TASK_METHODS),
      taskId,
      callId,
      env: environment(thread),
      agent: async () => agentOf(thread),
      output: (chunk) => this.#output(chunk),
      retainedOutput: () => {
        const { text, remark } = this.#streamed.read();
        return { text, truncated: remark !== undefined };
      },
      details: async (value) => {
        this.#details = value;
        this.#reportProgress();
      },
      diagnostic: (diagnostic) => void this.#diagnostics.push(diagnostic),
      memo: (name: string, ...rest: unknown[]) => memo(thread, `${taskId} ${name}`, rest.slice(0, -1)) as never,
      executeTool: (name, args, context, ...options) => executeTool(piContext, name, args, context, ...options),
    };
    const api = Object.assign(commonApi(thread, (service as Service).providers), own);
    this.#api = Object.defineProperties(api, unsupportedProperties("api", ["registry"]));
  }

  async run(args: unknown, context: CallContext): Promise<PiResult> {
    const { name, outputLimits } = this.#tool;
    let result: ToolResult;
    try {
      result = await this.#tool.execute(args, this.#api, context);
      checkResult(result, `Tool "${name}"`);
    } catch (error) {
      result = { isError: true, diagnostics: [{ severity: "error", code: "tool_error", message: messageOf(error) }] };
    }
    const { details = this.#details, diagnostics = [], control } = result;
    result = { ...result, details, diagnostics: [...this.#diagnostics, ...diagnostics] };
    if (control?.addTools?.length) {
      this.#thread.ask("setActiveTools", [...this.#thread.ask<string[]>("activeTools"), ...control.addTools]);
    }
    return toPiResult(result.output ? withinLimits(result, outputLimits) : this.#withStreamed(result));
  }

  #withStreamed({ diagnostics = [], ...result }: ToolResult): ToolResult {
    const { text, remark } = this.#streamed.read();
    return { ...result, output: text ? [{ type: "text", text }] : [], diagnostics: diagnostics.concat(remark ?? []) };
  }

  #output(chunk: string | Uint8Array): void {
    if (typeof chunk !== "string") this.#decoder ??= new TextDecoder();
    this.#streamed.add(typeof chunk === "string" ? chunk : (this.#decoder?.decode(chunk, { stream: true }) ?? ""));
    this.#reportProgress();
  }

  #reportProgress(): void {
    if (Date.now() - this.#lastProgress < PROGRESS_INTERVAL) return;
    this.#lastProgress = Date.now();
    this.#onUpdate?.(toPiResult(this.#withStreamed({ details: this.#details })));
  }
}

/** The first value under a key stands. It is on disk before the tool goes on. */
async function memo(thread: Thread, key: string, candidate: unknown[]): Promise<unknown> {
  const stored = thread.session.getEntries().flatMap((entry) => {
    const isMemo = entry.type === "custom" && entry.customType === MEMO_ENTRY;
    return isMemo ? (entry.data as { key: string; value: unknown }) : [];
  });
  const known = stored.find((other) => other.key === key);
  if (candidate.length === 0) return known?.value;
  // A copy, so that the value that stands is the stored one, whatever becomes of the tool's object.
  if (!known) thread.session.appendCustomEntry(MEMO_ENTRY, JSON.parse(JSON.stringify({ key, value: candidate[0] })));
  await thread.request("commit");
  return known ? known.value : candidate[0];
}

async function executeTool(
  piContext: ExtensionToolContext,
  name: string,
  args: object,
  context?: CallContext,
  options?: { wait?: boolean },
): Promise<NestedResult> {
  if (options?.wait === false) throw unsupported("api.executeTool() with wait: false");
  const { toolCall, result } = await piContext.executeTool(name, args as never, { signal: context?.abortSignal });
  const { output, structuredOutput, diagnostics, isError, details, usage } = fromPiResult(result);
  const [only] = output;
  const plain = output.length > 1 ? output : only?.type === "image" ? only : textOf(output);
  const isExplained = !isError || diagnostics.some(({ severity }) => severity === "error");
  if (!isExplained) diagnostics.push({ severity: "error", code: "tool_error", message: textOf(output) });
  return { taskId: toolCall.id, structuredOutput: structuredOutput ?? plain, isError, details, diagnostics, usage };
}
