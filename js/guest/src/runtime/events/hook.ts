import type { ExtensionContext, SourceInfo } from "@earendil-works/pi-coding-agent";
import type { Extension, Listener } from "../extension.ts";
import type { Call } from "../peer.ts";
import type { Thread } from "../thread.ts";

/** One handler of one event. */
export class Hook {
  readonly #extension: Extension;
  readonly #type: string;
  readonly #listener: Listener;

  constructor(extension: Extension, type: string, listener: Listener) {
    this.#extension = extension;
    this.#type = type;
    this.#listener = listener;
  }

  get source(): SourceInfo {
    return this.#extension.sourceInfo;
  }

  async invoke<Result>(event: object, context?: ExtensionContext): Promise<Result | undefined> {
    const { realm, thread } = this.#extension;
    const listener = this.#listener;
    return (await realm.run(() => listener(event, context ?? thread.context))) as Result | undefined;
  }

  /** Reports a handler that throws, and carries on as if it had returned nothing. */
  async attempt<Result>(event: object, context?: ExtensionContext): Promise<Result | undefined> {
    try {
      return await this.invoke(event, context);
    } catch (error) {
      this.report(error);
      return undefined;
    }
  }

  report(error: unknown): void {
    this.#extension.report(this.#type, error);
  }
}

/** A name that Pi does not know is accepted and never fires, as in Pi. */
export function subscribe(extension: Extension, event: string, handler: Listener): () => void {
  const { thread } = extension;
  const announce = () => {
    const subscribers = thread.active.filter((other) => other.hooks.get(event).length > 0);
    thread.tell("subscribers", { event: String(event), extensions: subscribers.map(({ file }) => file) });
  };
  const remove = extension.hooks.add(event, handler);
  extension.publish(announce);
  return () => {
    remove();
    extension.publish(announce);
  };
}

export function hasHandlers(thread: Thread, type: string): boolean {
  return thread.active.some((extension) => extension.hooks.get(type).length > 0);
}

/** The handlers that an event has now, in load order. None is given once the call is cancelled. */
export function hooks(thread: Thread, type: string, call?: Call): Iterable<Hook> {
  const subscribed: Hook[] = [];
  for (const extension of thread.extensions) {
    if (extension.state !== "active") continue;
    for (const { listener } of extension.hooks.get(type)) subscribed.push(new Hook(extension, type, listener));
  }
  return subscribed.length > 1 || call?.cancelled ? untilCancelled(subscribed, call) : subscribed;
}

function* untilCancelled(subscribed: Hook[], call?: Call): Generator<Hook> {
  for (const hook of subscribed) {
    if (call?.cancelled) return;
    yield hook;
  }
}

/** Fires an event whose handlers can only look. */
export async function observe<Event extends { type: string }>(
  thread: Thread,
  event: Event,
  call?: Call,
): Promise<void> {
  for (const hook of hooks(thread, event.type, call)) await hook.attempt(event);
}
