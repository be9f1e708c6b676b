// A request that an extension's own protocol answers.

import type {
  AssistantMessage,
  AssistantMessageEvent,
  AssistantMessageEventStream,
  SimpleStreamOptions,
  SystemMessage,
  TranscriptContext,
} from "@earendil-works/pi-ai";
import type { Delta } from "../history.ts";
import { isObject } from "../json.ts";
import type { Call } from "../peer.ts";
import type { Thread } from "../thread.ts";
import { wholeTokens } from "../usage.ts";
import { providerCallbacks } from "./hooks.ts";
import { registered } from "./providers.ts";
import type { ChatModel, Registration } from "./state.ts";

interface StreamRequest {
  model: ChatModel;
  /** The first is the system message. */
  messages: Delta;
  options: SimpleStreamOptions;
  /** `caller` names an extension's own call. */
  origin: { request: number; caller: string | null };
}

/** Runs one model request. Changes go out as progress, and the answer is the whole message. */
export async function stream(thread: Thread, request: StreamRequest, call: Call): Promise<unknown> {
  const { model, origin } = request;
  const messages = thread.history.provider.update(request.messages);
  const registration = registered(thread, model.provider);
  const { realm } = registration.extension;
  const { calls, serving } = thread.models;

  // Extensions written before Pi 0.86 read the prompt and the tools beside the messages.
  const head = messages[0] as SystemMessage;
  const context = {
    messages,
    systemPrompt: head.content,
    tools: head.toolsAdded ?? [],
  } as unknown as TranscriptContext;
  const isTurn = origin.caller === null && request.options.sessionId !== undefined;
  const inherited = isTurn ? providerCallbacks(thread, call) : calls.get(origin.caller ?? "");
  const signal = call.signalFor(realm);
  const options = { ...inherited, transformHeaders: undefined, ...request.options, signal };

  const served = { request: origin.request, provider: model.provider, signal, head };
  serving.add(served);
  call.onCancel(() => serving.delete(served));
  try {
    const events = await realm.run(() => protocolOf(registration, model).streamSimple(model, context, options));
    return await relay(events, model.provider, call);
  } finally {
    serving.delete(served);
  }
}

function protocolOf({ native, config, extension }: Registration, { api }: ChatModel) {
  if (native) return native;
  if (config.streamSimple && config.api === api) return { streamSimple: config.streamSimple.bind(config) };
  const compat = extension.thread.platform.library(
    "@earendil-works/pi-ai",
  ) as unknown as typeof import("@earendil-works/pi-ai/compat");
  const protocol = compat.getApiProvider(api);
  if (!protocol) throw new Error(`No API provider registered for api: ${api}`);
  return protocol;
}

async function relay(events: AssistantMessageEventStream, provider: string, call: Call): Promise<unknown> {
  if (typeof events?.[Symbol.asyncIterator] !== "function") {
    throw new TypeError(`The streamSimple of provider "${provider}" must return an event stream`);
  }

  const toChange = changeEncoder();
  for await (const event of events) {
    if (call.cancelled) return undefined;
    if (event.type === "done") return toReply(event.message, event.reason);
    if (event.type === "error") return toReply(event.error, event.reason ?? "error");
    const change = toChange(event);
    if (change) call.progress(change);
  }
  // A stream may be given its result as it ends. If it was not, the result never settles.
  const result = await Promise.race([events.result?.(), undefined]);
  if (!result) throw new Error(`The stream of provider "${provider}" ended without a "done" event`);
  return toReply(result, "stop");
}

function toReply(message: AssistantMessage, reason: string | undefined): object {
  if (!isObject(message)) throw new TypeError("The provider ended its stream without a message");
  const stated = message.stopReason && message.stopReason !== "pending";
  const failed = reason === "error" || reason === "aborted";
  const stopReason = stated && !failed ? message.stopReason : reason;
  // The host times the request itself.
  return { ...message, stopReason, usage: wholeTokens(message.usage), durationMs: undefined };
}

/** Turns events into the host's form, which leaves out the partial message. */
function changeEncoder(): (event: AssistantMessageEvent) => object | undefined {
  /** For each block, the first half of a surrogate pair that its last delta ended in. */
  const halves: string[] = [];
  return (event) => {
    switch (event.type) {
      case "text_start":
      case "thinking_start":
        return { type: event.type, contentIndex: event.contentIndex };
      case "toolcall_start": {
        const block = event.partial?.content[event.contentIndex];
        const { id = "", name = "" } = block?.type === "toolCall" ? block : {};
        return { type: event.type, contentIndex: event.contentIndex, id, toolName: name };
      }
      case "text_delta":
      case "thinking_delta":
      case "toolcall_delta": {
        const text = (halves[event.contentIndex] ?? "") + event.delta;
        const whole = (text.charCodeAt(text.length - 1) & 0xfc00) === 0xd800 ? text.length - 1 : text.length;
        halves[event.contentIndex] = text.slice(whole);
        return { type: event.type, contentIndex: event.contentIndex, delta: text.slice(0, whole) };
      }
      case "text_end":
      case "thinking_end":
        return { type: event.type, contentIndex: event.contentIndex, content: event.content };
      case "toolcall_end":
        return { type: event.type, contentIndex: event.contentIndex, toolCall: event.toolCall };
      default:
        return undefined;
    }
  };
}
