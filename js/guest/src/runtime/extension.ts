import type { RegisteredCommand, SourceInfo, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { Service } from "../services/service.ts";
import type { Realm } from "./platform.ts";
import { refuseAsStale } from "./stale.ts";
import type { Thread } from "./thread.ts";

export type Listener = (...args: unknown[]) => unknown;

/** In Pi's words, by which extensions tell that they should try again in `session_start`. */
const NOT_YET = "Extension runtime not initialized. Action methods cannot be called during extension loading.";

/** Listeners by name. A list is replaced, never changed, so that a dispatch keeps the one it began with. */
class Listeners {
  readonly #lists = new Map<string, { listener: Listener }[]>();

  get isEmpty(): boolean {
    return this.#lists.size === 0;
  }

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

/** A file to load. */
export interface ExtensionFile {
  file: string;
  /** Tool names that it may not take. */
  reserved: string[];
  /** Further names that a service plugin and its tools may not take. */
  reservedForServices?: string[];
  /** Whether it is skipped if it fails. */
  optional?: boolean;
  dataDir?: string | null;
  source?: SourceInfo;
  /** The folder of its package, if that has further extensions. */
  package?: string | null;
  /** The files of its package's skills and prompt templates. */
  skills?: string[];
  prompts?: string[];
}

/** What one file has registered in one thread. */
export class Extension {
  readonly thread: Thread;
  readonly file: string;
  readonly realm: Realm;
  readonly hooks = new Listeners();
  readonly channels = new Listeners();
  readonly tools = new Map<string, ToolDefinition>();
  readonly commands = new Map<string, RegisteredCommand>();
  /** The value of each flag that it has defined. */
  readonly flags = new Map<string, boolean | string | undefined>();
  readonly origin: ExtensionFile;
  readonly sourceInfo: SourceInfo;
  state: "loading" | "active" | "closed" = "loading";
  /** Set if this is a service plugin's place in the thread. */
  service?: Service;
  /** The file's default export. A service plugin's place has none. */
  factory?: unknown;
  #deferred: (() => void)[] = [];
  #closedBecause?: string;

  constructor(thread: Thread, origin: ExtensionFile, realm = thread.createRealm(origin.file)) {
    this.thread = thread;
    this.file = origin.file;
    this.origin = origin;
    this.sourceInfo = origin.source ?? { path: origin.file, source: "cli", scope: "temporary", origin: "top-level" };
    this.realm = realm;
  }

  /** Whether the factory that is running has used Pi's API to add something. */
  get hasRegistered(): boolean {
    return this.#deferred.length > 0 || !this.channels.isEmpty;
  }

  /** For registering. */
  open(): this {
    if (this.state !== "closed") return this;
    if (!this.#closedBecause) refuseAsStale(this.thread.platform);
    throw new Error(`The extension ${this.file} ${this.#closedBecause}`);
  }

  /** For methods that need a live session. */
  get liveThread(): Thread {
    if (this.state === "loading") throw new Error(NOT_YET);
    return this.open().thread;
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

  /** Ends its part in the thread. Its realm stays open. Without a `reason`, its session is over. */
  retire(reason?: string): void {
    this.state = "closed";
    this.#closedBecause = reason;
    this.#deferred = [];
    this.service?.leave(this);
  }
}
