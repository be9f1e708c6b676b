// One run, from this side: the child does the work, and calls back for tools, validators and factories.

import { AsyncResource } from "node:async_hooks";
import type { AgentSetup } from "./agent.ts";
import { fromBase64, toBase64 } from "./base64.ts";
import { check, checkCommon, isRecord, isText } from "./check.ts";
import { Child } from "./child/child.ts";
import { errorOf, type Failure, type Outcome } from "./child/failure.ts";
import { type Actions, type RunTarget, register, signalOf, unregister } from "./child/targets.ts";
import { ExtensionError, InvalidOptionError, PierError, TurnError } from "./errors.ts";
import { type AgentEvents, Audience, checkEvents } from "./events.ts";
import type { Factory } from "./extensions.ts";
import { type ChangedFile, normalizeFiles } from "./files.ts";
import { resolveSandboxConfig, type SandboxConfig, type SandboxOption } from "./sandbox/config.ts";
import { Handle } from "./sandbox/handle.ts";
import { checkSchema, describe, type Schema, validate } from "./schema.ts";
import { Conversation } from "./thread.ts";
import { declareTools, describeResult, runTool, type ToolDefinition } from "./tools.ts";
import type { FinishReason, RunOptions, RunResult, Usage } from "./types.ts";

type Options = RunOptions<Schema | undefined>;
type SentFile = Omit<ChangedFile, "bytes"> & { bytes: string };

interface Reply {
  text: string;
  truncated: boolean;
  files: SentFile[];
  usage: Usage;
  thread: { entries: unknown } | null;
}

interface SentResult {
  id: string;
  name: string;
  isError: boolean;
  text: string;
}

/** Node fires a longer timer at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

/** The child sends these only to a run that listens. */
const OPTIONAL_EVENTS = ["onText", "onReasoning", "onToolCall", "onToolResult", "onFileChange", "onRetry"] as const;

/** `reader` hears of the run after the agent's callbacks and the run's own. */
export async function run(agent: AgentSetup, options: Options, reader?: AgentEvents): Promise<RunResult<unknown>> {
  checkOptions(options);
  const run = new Run(agent, options, reader);
  try {
    return await run.execute();
  } catch (error) {
    const hadStarted = !(error instanceof InvalidOptionError || error instanceof ExtensionError);
    if (error instanceof PierError && hadStarted) run.audience.tell("onError", error);
    throw error;
  } finally {
    unregister(run.id);
  }
}

function checkOptions(options: Options): void {
  check(isRecord(options as unknown), "a run needs an object of options, such as { prompt }");
  const { prompt, schema, thread, sessionId, signal, events, pi } = options;
  check(isText(prompt), "prompt must be a string that is not blank");
  if (schema !== undefined) checkSchema("schema", schema);
  check(thread === undefined || thread instanceof Conversation, "thread must come from createThread or threadFromJSON");
  check(sessionId === undefined || isText(sessionId), "sessionId must be a string that is not blank");
  check(signal === undefined || typeof signal?.addEventListener === "function", "signal must be an AbortSignal");
  check(!isRecord(pi) || !("extensions" in pi), "pi.extensions is an option of the agent, and not of a run");
  checkCommon(options);
  checkEvents(events);
}

class Run implements RunTarget {
  readonly id = register(this);
  readonly audience: Audience;
  /** All that is called for the run sees the asynchronous context of its caller. */
  readonly context = new AsyncResource("PierRun");
  readonly shutdowns: Promise<unknown>[] = [];
  readonly #agent: AgentSetup;
  readonly #options: Options;
  /** What the tools gave, by call, until their results are told. */
  readonly #values = new Map<string, unknown>();
  /** Empty until the child has chosen one, which spares this process the loading of `crypto`. */
  #sessionId = "";
  #data: unknown;
  #thrownByFactory: unknown;

  readonly actions: Actions = {
    tool: async ({ name, id, input }: { name: string; id: string; input: unknown }, call) => {
      const value = await runTool(this.#agent.tools.get(name) as ToolDefinition, input, { id, signal: signalOf(call) });
      if (this.audience.hears("onToolResult")) this.#values.set(id, value);
      return describeResult(value);
    },
    checkOutput: async (value) => {
      this.#data = await validate(this.#options.schema as Schema, value);
    },
  };

  constructor(agent: AgentSetup, options: Options, reader?: AgentEvents) {
    this.#agent = agent;
    this.#options = { ...options };
    this.audience = new Audience([agent.options.events, options.events, reader]);
  }

  factory(name: string): Factory {
    return async (api) => {
      try {
        return await (this.#agent.factories.get(name) as Factory)(api);
      } catch (error) {
        this.#thrownByFactory = error;
        throw error;
      }
    };
  }

  async execute(): Promise<RunResult<unknown>> {
    const { prompt, schema, sessionId } = this.#options;
    const files = normalizeFiles(this.#options.files).map(({ path, bytes }) => [path, toBase64(bytes)]);
    const thread = this.#options.thread as Conversation | undefined;
    const asked = { role: "user", content: prompt, createdAt: new Date().toISOString() } as const;
    const opening = thread?.begin(prompt) ?? { prompt, entries: [] };
    try {
      this.#throwIfAborted();
      const child = Child.current();
      this.#sessionId = sessionId ?? thread?.id ?? "";
      const order = { ...opening, files };
      const reply = await this.#inSandbox(child, (sandbox) => this.#send(child, { ...order, sandbox }));

      const answered = { role: "agent", content: reply.text, createdAt: new Date().toISOString() } as const;
      thread?.extend([asked, schema ? { ...answered, data: this.#data } : answered], reply.thread?.entries);
      const finish = this.#finishTurn(reply.truncated ? "length" : "stop");
      return { data: this.#data, text: reply.text, files: reply.files.map(toFile), usage: reply.usage, ...finish };
    } finally {
      thread?.end();
    }
  }

  /** Without an id, the child makes a scratch folder for the run. */
  async #inSandbox(child: Child, work: (id?: number) => Promise<Reply>): Promise<Reply> {
    const { sandbox } = this.#options;
    if (sandbox instanceof Handle) return work(await sandbox.idIn(child));
    const config = sandbox === undefined ? this.#agent.sandbox : resolveSandboxConfig(sandbox as SandboxOption);
    if (config.type === "virtual" && !config.env) return work();
    this.#sessionId ||= crypto.randomUUID();
    const own = await this.#open(config);
    try {
      return await work(await own.idIn(child));
    } finally {
      await this.#destroy(own);
    }
  }

  /** A provider may ignore the signal, so a stopped run does not wait for it, and a late session is destroyed. */
  async #open(config: SandboxConfig): Promise<Handle> {
    const { signal, timeoutMs = this.#agent.options.timeoutMs } = this.#options;
    let stop!: () => void;
    const stopped = new Promise<undefined>((resolve) => {
      stop = () => resolve(undefined);
    });
    signal?.addEventListener("abort", stop);
    const timer = timeoutMs === undefined ? undefined : setTimeout(stop, Math.min(timeoutMs, LONGEST_TIMER));
    const opening = Handle.open(config, { sessionId: this.#sessionId, abortSignal: signal });
    try {
      const own = await Promise.race([opening, stopped]);
      if (own) return own;
      opening.then((late) => this.#destroy(late)).catch(() => {});
      const message = `the sandbox was not made within ${timeoutMs} ms`;
      throw new TurnError(message, { code: "timed_out", cause: new Error(message) });
    } catch (error) {
      this.#throwIfAborted();
      throw error;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", stop);
    }
  }

  #destroy(own: Handle): Promise<void> {
    return own.destroy().catch(({ message }: Error) => this.#warn({ source: "sandbox", message }));
  }

  async #send(child: Child, { entries, ...input }: { entries: unknown; sandbox?: number }): Promise<Reply> {
    const [options, defaults] = [this.#options, this.#agent.options];
    const order = {
      ...input,
      id: this.id,
      agent: this.#agent.id,
      tools: await declareTools(this.#agent.tools),
      schema: options.schema && (await describe(options.schema)),
      thread: this.#sessionId ? { id: this.#sessionId, entries } : undefined,
      keepsThread: options.thread !== undefined,
      thinking: options.pi?.thinkingLevel ?? defaults.pi?.thinkingLevel,
      budgetUsd: options.budgetUsd ?? defaults.budgetUsd,
      maxRequests: options.maxRequests ?? defaults.maxRequests,
      timeoutMs: options.timeoutMs ?? defaults.timeoutMs,
      events: ["onRepair", "onWarning", ...OPTIONAL_EVENTS.filter((name) => this.audience.hears(name))],
    };
    this.#throwIfAborted();
    child.define(this.#agent.id, this.#agent.definition);
    const abort = () => child.notify("abort", this.id);
    const onProgress = (event: unknown) => this.context.runInAsyncScope(() => this.#hear(event as never));
    options.signal?.addEventListener("abort", abort);
    const outcome = await child.request<Outcome<Reply>>("run", order, { onProgress }).finally(() => {
      options.signal?.removeEventListener("abort", abort);
      return Promise.all(this.shutdowns);
    });
    if ("Ok" in outcome) return outcome.Ok;
    if (outcome.Err.kind === "incomplete_result") this.#finishTurn("stop");
    throw errorOf(outcome.Err, this.#causeOf(outcome.Err));
  }

  #causeOf({ kind }: Failure): unknown {
    return kind === "cancelled"
      ? this.#options.signal?.reason
      : kind === "extension"
        ? this.#thrownByFactory
        : undefined;
  }

  #throwIfAborted(): void {
    const { signal } = this.#options;
    if (signal?.aborted) throw new TurnError("the run was stopped", { code: "cancelled", cause: signal.reason });
  }

  #hear([name, payload]: [keyof AgentEvents | "session", never]): void {
    if (name === "onRepair") this.#finishTurn("stop");
    if (name === "session") this.#sessionId = payload;
    else if (name === "onWarning") this.#warn(payload);
    else if (name === "onFileChange") this.audience.tell(name, toFile(payload));
    else if (name === "onToolResult") this.audience.tell(name, this.#toResult(payload));
    else this.audience.tell(name, payload);
  }

  #toResult({ id, name, isError, text }: SentResult) {
    const output = this.#values.has(id) && !isError ? this.#values.get(id) : text;
    this.#values.delete(id);
    return { id, name, isError, output };
  }

  #finishTurn(finishReason: FinishReason) {
    const finish = { sessionId: this.#sessionId, finishReason };
    this.audience.tell("onFinish", { ...finish });
    return finish;
  }

  #warn(warning: { source: string; message: string }): void {
    if (this.audience.hears("onWarning")) this.audience.tell("onWarning", warning);
    else process.emitWarning(`${warning.source}: ${warning.message}`, "PierWarning");
  }
}

function toFile({ path, change, bytes }: SentFile): ChangedFile {
  return { path, change, bytes: fromBase64(bytes) };
}
