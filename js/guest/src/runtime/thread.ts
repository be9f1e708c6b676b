import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { createContext } from "./context.ts";
import { messageOf } from "./errors.ts";
import type { Extension } from "./extension.ts";
import { EditableHistory, History } from "./history.ts";
import type { Peer } from "./peer.ts";
import type { Platform } from "./platform.ts";
import type { Provider } from "./providers.ts";

export interface ThreadInfo {
  cwd: string;
  mode: "print" | "json";
}

/** The extensions of one conversation, and their way to its host. */
export class Thread {
  readonly info: ThreadInfo;
  readonly platform: Platform;
  /** In load order, with the one that is loading. */
  extensions: Extension[] = [];
  readonly providers = new Map<string, Provider>();
  /** One copy for each reader, since each is sent its own deltas. */
  readonly history = { hooks: new EditableHistory(), provider: new History(), preview: new History() };
  /** The reply that `message_update` events are building. */
  partialReply?: AssistantMessage;

  readonly #id: number;
  readonly #peer: Peer;
  #context?: ExtensionContext;
  #run?: AbortController;
  #closed = false;

  constructor(id: number, info: ThreadInfo, peer: Peer, platform: Platform) {
    this.#id = id;
    this.info = info;
    this.#peer = peer;
    this.platform = platform;
  }

  get context(): ExtensionContext {
    this.#context ??= createContext(this);
    return this.#context;
  }

  /** The extensions whose factories have returned. */
  get active(): Extension[] {
    return this.extensions.filter((extension) => extension.state === "active");
  }

  /** The signal of the run that is under way. The host tells of a run's end only once this has been read. */
  get runSignal(): AbortSignal | undefined {
    if (!this.#run && this.ask<boolean>("watchRun")) this.#run = new AbortController();
    return this.#run?.signal;
  }

  abortRunSignal(): void {
    const run = this.#run;
    // Any of the thread's realms will do: it keeps the listeners' faults from being charged to another thread.
    if (run) this.extensions[0]?.realm.run(() => run.abort());
  }

  endRun(aborted: boolean): void {
    if (aborted) this.abortRunSignal();
    this.#run = undefined;
  }

  ask<T>(method: string, value?: unknown): T {
    if (this.#closed) throw new Error("The extension's thread has closed");
    return this.#peer.requestBlocking(method, this.#id, value) as T;
  }

  tell(method: string, value?: unknown): void {
    if (!this.#closed) this.#peer.notify(method, this.#id, value);
  }

  report(extension: string, activity: string, error: unknown): void {
    this.tell("problem", { extension, activity, error: messageOf(error) });
  }

  close(): void {
    this.#closed = true;
    for (const extension of this.extensions) extension.close();
  }
}
