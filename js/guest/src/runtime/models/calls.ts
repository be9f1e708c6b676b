// Extensions' own model calls. The host makes each request, under the run's budget.

import type {
  AssistantMessage,
  AssistantMessageEvent,
  AssistantMessageEventStream,
  Context,
  ModelsSimpleStreamOptions,
  ModelThinkingLevel,
  ProviderResponse,
} from "@earendil-works/pi-ai";
import { messageOf } from "../errors.ts";
import { applyChange, type Change } from "../events/message.ts";
import type { Thread } from "../thread.ts";
import { wholeTokens } from "../usage.ts";
import { definitionOf } from "./definitions.ts";
import { isConfigured, statusOf } from "./providers.ts";
import type { ChatModel, Serving } from "./state.ts";
import { THINKING_LEVELS } from "./virtual.ts";

/** With the fields by which each API's own `stream` asks for thinking. */
export interface CallOptions extends Omit<ModelsSimpleStreamOptions, "toolChoice"> {
  toolChoice?: unknown;
  reasoningEffort?: string;
  thinkingEnabled?: boolean;
  effort?: string;
  thinking?: { enabled?: boolean; level?: string };
}

export interface CallKind {
  /** Whether the options are those of `streamSimple`. */
  simple: boolean;
  /** The built-in API to use, whatever the model's provider has put in its place. */
  api?: string;
  /** Whether it was made through `modelRegistry`. */
  ofRegistry?: boolean;
}

type Update =
  Change | { type: "start"; message: AssistantMessage } | { type: "payload" | "response" | "event"; value: unknown };

/** OpenAI's Responses API takes no lower limit. */
const FEWEST_RESPONSE_TOKENS = 16;

/** As in Pi, this never throws: a failure is the stream's last event. */
export function callModel(
  thread: Thread,
  kind: CallKind,
  model: ChatModel,
  context: Context,
  options?: CallOptions,
): AssistantMessageEventStream {
  const events = thread.platform.library("@earendil-works/pi-ai").createAssistantMessageEventStream();
  const call = new OwnCall(thread, model, options ?? {}, (event) => events.push(event));
  call.run(kind, context).then((message) => {
    const reason = message.stopReason;
    if (reason === "error" || reason === "aborted") events.push({ type: "error", reason, error: message });
    else events.push({ type: "done", reason: reason as "stop", message });
    events.end();
  });
  return events;
}

class OwnCall {
  readonly #thread: Thread;
  readonly #model: ChatModel;
  readonly #options: CallOptions;
  readonly #emit: (event: AssistantMessageEvent) => void;
  /** Unlike any other guest's, since a provider is told it. */
  readonly #name = Math.random().toString(36);
  readonly #message: AssistantMessage;

  constructor(thread: Thread, model: ChatModel, options: CallOptions, emit: (event: AssistantMessageEvent) => void) {
    this.#thread = thread;
    this.#model = model;
    this.#options = options;
    this.#emit = emit;
    this.#message = {
      role: "assistant",
      content: [],
      api: model?.api,
      provider: model?.provider,
      model: model?.id,
      usage: wholeTokens({}) as AssistantMessage["usage"],
      stopReason: "pending",
      timestamp: Date.now(),
    };
  }

  async run(kind: CallKind, context: Context): Promise<AssistantMessage> {
    const { calls } = this.#thread.models;
    const given = this.#options.signal;
    const failure = new AbortController();
    const signal = given ? AbortSignal.any([given, failure.signal]) : failure.signal;
    // Each update waits for the callbacks of those before it.
    let handled = Promise.resolve();
    const onProgress = (update: unknown) => {
      handled = handled.then(() => this.#take(update as Update, signal)).catch((error) => failure.abort(error));
    };
    calls.set(this.#name, this.#options as ModelsSimpleStreamOptions);
    try {
      const request = await this.#describe(kind, context);
      const reply = await this.#thread.request<AssistantMessage>("callModel", request, { signal, onProgress });
      await handled;
      signal.throwIfAborted();
      return Object.assign(this.#message, withoutLevel(reply));
    } catch (error) {
      const [stopReason, errorMessage] = given?.aborted
        ? ["aborted", "Request was aborted"]
        : ["error", this.#withoutKey(kind) ?? messageOf(error)];
      return Object.assign(this.#message, { stopReason, errorMessage });
    } finally {
      calls.delete(this.#name);
    }
  }

  /** Pi's words for a call that has no key, which extensions show and look for. */
  #withoutKey({ ofRegistry }: CallKind): string | undefined {
    const provider = this.#model?.provider;
    try {
      if (!provider || this.#options.apiKey || isConfigured(this.#thread, statusOf(this.#thread, provider)))
        return undefined;
    } catch {
      // The thread has closed, which the call's own error says.
      return undefined;
    }
    return ofRegistry ? `Provider is not configured: ${provider}` : `No API key for provider: ${provider}`;
  }

  async #describe({ simple, api, ofRegistry }: CallKind, context: Context): Promise<object> {
    const [thread, model, options] = [this.#thread, this.#model, this.#options];
    if (!model) throw new TypeError("The call has no model");
    const refusal =
      ofRegistry && thread.models.providers.has(model.provider) && this.#withoutKey({ simple, ofRegistry });
    if (refusal) throw new Error(refusal);
    const { normalizeContext, getCurrentSystemPrompt, getCurrentTools } =
      thread.platform.library("@earendil-works/pi-ai");
    const served = this.#served(context, api);
    // A provider's context has its prompt twice, in the old form and in the new.
    const isDoubled = context.systemPrompt !== undefined && served?.head === context.messages[0];
    const { messages } = normalizeContext(isDoubled ? { ...context, messages: context.messages.slice(1) } : context);
    const headers = { ...model.headers, ...options.headers };
    const callbacks = {
      payload: options.onPayload,
      response: options.onResponse,
      event: options.onProviderStreamEvent,
    };
    const { apiKey, sessionId, temperature, toolChoice, samplingParams, maxTokens } = options;
    const fewestTokens = (api ?? model.api) === "openai-responses" ? FEWEST_RESPONSE_TOKENS : 1;
    return {
      name: this.#name,
      model: { ...definitionOf(model), api: api ?? model.api, headers: undefined },
      system: getCurrentSystemPrompt(messages),
      tools: getCurrentTools(messages).map(({ name, description, parameters }) => ({ name, description, parameters })),
      messages: messages
        .filter(({ role }) => role !== "system")
        .map((message) => ("usage" in message ? { ...message, usage: wholeTokens(message.usage) } : message)),
      thinking: thinkingOf(options, simple),
      maxTokens: maxTokens ? Math.max(fewestTokens, Math.floor(maxTokens)) : undefined,
      sessionId: options.cacheRetention === "none" ? undefined : sessionId,
      apiKey,
      headers: (await options.transformHeaders?.(headers)) ?? headers,
      sampling: { temperature, toolChoice, samplingParams },
      stages: Object.entries(callbacks).flatMap(([stage, it]) => (it && it !== thread.models.unheard ? stage : [])),
      // A provider that stands in for a built-in API must not be handed its own request again.
      builtIn: api !== undefined || served?.provider === model.provider,
      within: served?.request,
    };
  }

  /** The request that a provider is answering by means of this call, if that is what it is for. */
  #served(context: Context, api: string | undefined): Serving | undefined {
    const open = [...this.#thread.models.serving];
    return (
      open.find(({ signal }) => signal === this.#options.signal) ??
      open.findLast(({ head }) => head === context.messages[0]) ??
      open.findLast(({ provider }) => provider === this.#model.provider || api !== undefined)
    );
  }

  async #take(update: Update, signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    const [options, model, partial] = [this.#options, this.#model, this.#message];
    switch (update.type) {
      case "payload": {
        const payload = (await options.onPayload?.(update.value, model)) ?? update.value;
        return this.#thread.tell("payload", [this.#name, payload]);
      }
      case "response":
        return options.onResponse?.(update.value as ProviderResponse, model);
      case "event":
        return options.onProviderStreamEvent?.(update.value, model);
      case "start":
        return this.#emit({ type: "start", partial: Object.assign(partial, update.message) });
      default:
        applyChange(this.#thread, partial.content, update);
        this.#emit({ ...update, partial } as AssistantMessageEvent);
    }
  }
}

/** Pi notes the thinking level only on the agent's own replies. */
function withoutLevel({ thinkingLevel: _level, ...reply }: AssistantMessage): AssistantMessage {
  return reply;
}

function thinkingOf(options: CallOptions, simple: boolean): ModelThinkingLevel | undefined {
  const { reasoning, reasoningEffort, thinkingEnabled, effort, thinking } = options;
  const enabled = thinkingEnabled || thinking?.enabled ? (effort ?? thinking?.level ?? "medium") : undefined;
  const word = simple ? reasoning : (reasoningEffort ?? enabled);
  return THINKING_LEVELS.find((level) => level === word?.toLowerCase());
}
