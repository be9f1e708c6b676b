import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { Realm } from "./platform.ts";
import type { Thread } from "./thread.ts";

export type Listener = (...args: unknown[]) => unknown;

/** Listeners by name. A list is replaced, never changed, so that a dispatch keeps the one it began with. */
class Listeners {
  readonly #lists = new Map<string, { listener: Listener }[]>();

  get(name: string): readonly { listener: Listener }[] {
    return this.#lists.get(name) ?? [];
  }

  /** Returns the function that removes the listener. */
  add(name: string, listener: Listener): () => void {
    if (typeof listener !== "function") throw new TypeError(`The handler for "${name}" is not a function`);
    const added = { listener };
    this.#lists.set(name, [...this.get(name), added]);
    return () => {
      const others = this.get(name).filter((other) => other !== added);
      this.#lists.set(name, others);
    };
  }
}

/** What one file has registered in one thread. */
export class Extension {
  readonly thread: Thread;
  readonly file: string;
  readonly realm: Realm;
  readonly hooks = new Listeners();
  readonly channels = new Listeners();
  readonly tools = new Map<string, ToolDefinition>();
  /** Tool names that it may not take. */
  readonly reserved: readonly string[];
  state: "loading" | "active" | "closed" = "loading";
  #deferred: (() => void)[] = [];

  constructor(thread: Thread, file: string, reserved: readonly string[]) {
    this.thread = thread;
    this.file = file;
    this.reserved = reserved;
    this.realm = thread.platform.createRealm(thread, (activity, error) => this.report(activity, error));
  }

  /** Makes a change that others can see: now, or once the factory has returned, so a failed load leaves nothing. */
  publish(change: () => void): void {
    if (this.state === "active") change();
    else if (this.state === "loading") this.#deferred.push(change);
  }

  activate(): void {
    this.state = "active";
    for (const change of this.#deferred.splice(0)) change();
  }

  report(activity: string, error: unknown): void {
    this.thread.report(this.file, activity, error);
  }

  close(): void {
    this.state = "closed";
    this.#deferred = [];
    this.realm.close();
  }
}
