import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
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

/** The handlers that an event has now, in load order. None is given once the call is cancelled. */
export function* hooks(thread: Thread, type: string, call: Call): Generator<Hook> {
  const subscribed = thread.active.flatMap((extension) =>
    extension.hooks.get(type).map(({ listener }) => new Hook(extension, type, listener)),
  );
  for (const hook of subscribed) {
    if (call.cancelled) return;
    yield hook;
  }
}

/** Fires an event whose handlers can only look. */
export async function observe(thread: Thread, event: { type: string }, call: Call): Promise<void> {
  for (const hook of hooks(thread, event.type, call)) await hook.attempt(event);
}
