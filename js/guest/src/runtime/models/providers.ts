import type {
  Api,
  AssistantMessage,
  AssistantMessageEvent,
  Model,
  SimpleStreamOptions,
  SystemMessage,
  TranscriptContext,
} from "@earendil-works/pi-ai";
import type { ProviderConfig } from "@earendil-works/pi-coding-agent";
import { unsupported } from "../errors.ts";
import type { Extension } from "../extension.ts";
import type { Delta } from "../history.ts";
import { isObject } from "../json.ts";
import { type Call, encode } from "../peer.ts";
import type { Thread } from "../thread.ts";
import { wholeTokens } from "../usage.ts";

/** A provider that speaks its own protocol. */
export interface Provider {
  extension: Extension;
  streamSimple: NonNullable<ProviderConfig["streamSimple"]>;
}

export interface StreamRequest {
  provider: string;
  model: Model<Api>;
  /** The first is the system message. */
  messages: Delta;
  options: SimpleStreamOptions;
}

export function registerProvider(extension: Extension, name: string, config: ProviderConfig | undefined): void {
  if (typeof config !== "object" || !config) throw new Error(`Provider "${name}" needs a config`);
  for (const field of ["oauth", "refreshModels", "images", "classifiers"] as const) {
    if (config[field]) throw unsupported(`${field}, which provider "${name}" has`);
  }
  const streamSimple = config.streamSimple?.bind(config);
  if (streamSimple && !config.api) throw new Error(`Provider "${name}" needs an "api" name for its streamSimple`);
  const { thread, file } = extension;
  const registration = { extension: file, name, config: JSON.parse(encode(config)), streams: Boolean(streamSimple) };
  extension.publish(() => {
    if (streamSimple) thread.models.providers.set(name, { extension, streamSimple });
    thread.tell("provider", registration);
  });
}

export function unregisterProvider(extension: Extension, name: string): void {
  extension.publish(() => {
    extension.thread.models.providers.delete(name);
    extension.thread.tell("removeProvider", name);
  });
}

/** Runs one model request. Changes go out as progress, and the answer is the whole message. */
export async function stream(thread: Thread, request: StreamRequest, call: Call): Promise<unknown> {
  const messages = thread.history.provider.update(request.messages);
  const provider = thread.models.providers.get(request.provider);
  if (!provider) throw new Error(`Provider "${request.provider}" is no longer registered`);

  // Extensions written before Pi 0.86 read the prompt and the tools beside the messages.
  const head = messages[0] as SystemMessage;
  const context = { messages, systemPrompt: head.content, tools: head.toolsAdded ?? [] };
  const { realm } = provider.extension;
  const options = { ...request.options, signal: call.signalFor(realm) };
  const events = await realm.run(() =>
    provider.streamSimple(request.model, context as unknown as TranscriptContext, options),
  );
  if (typeof events?.[Symbol.asyncIterator] !== "function") {
    throw new TypeError(`The streamSimple of provider "${request.provider}" must return an event stream`);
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
  if (!result) throw new Error(`The stream of provider "${request.provider}" ended without a "done" event`);
  return toReply(result, "stop");
}

function toReply(message: AssistantMessage, reason: string | undefined): object {
  if (!isObject(message)) throw new TypeError("The provider ended its stream without a message");
  const stated = message.stopReason && message.stopReason !== "pending";
  const failed = reason === "error" || reason === "aborted";
  return { ...message, stopReason: stated && !failed ? message.stopReason : reason, usage: wholeTokens(message.usage) };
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
