import type { AssistantMessage } from "@earendil-works/pi-ai";
import type {
  CompactionResult,
  ExtensionContext,
  ExtensionUIContext,
  PendingNamespace,
} from "@earendil-works/pi-coding-agent";
import { createContext } from "./context.ts";
import { messageOf } from "./errors.ts";
import type { EarlyEvent } from "./events/early.ts";
import type { Extension } from "./extension.ts";
import { EditableHistory, History } from "./history.ts";
import { Lull } from "./lull.ts";
import { McpServers } from "./mcp.ts";
import { ThreadModels } from "./models/index.ts";
import type { ChatModel } from "./models/state.ts";
import type { Peer, RequestOptions } from "./peer.ts";
import type { Platform, Realm } from "./platform.ts";
import type { Resources } from "./resources.ts";
import type { Services } from "./services.ts";
import { SessionMirror } from "./session/mirror.ts";
import { expire } from "./stale.ts";
import { createUi } from "./ui.ts";

export interface ThreadInfo {
  name: string;
  cwd: string;
  mode: "print" | "json";
  flags: Record<string, string | true>;
  readOnly: boolean;
  /** The events that a `read-only` plugin has. */
  allowedEvents: string[] | null;
  /** Whether an extension may take the name of an earlier one's tool. */
  lastToolWins?: boolean;
}

/** One copy for each reader, since each is sent its own deltas. */
interface Histories {
  hooks: EditableHistory;
  provider: History;
  preview: History;
}

/** The extensions of one conversation, and their way to its host. */
export class Thread {
  readonly info: ThreadInfo;
  readonly platform: Platform;
  /** Shared by all the threads of the guest. */
  readonly services: Services;
  /** In load order, with the one that is loading. */
  extensions: Extension[] = [];
  /** Those of the session before, if their modules go on into this one. */
  formerExtensions?: Extension[];
  /** Known once the session has started, if it has any. */
  resources?: Resources;
  /** Whether `pi.events` must reach the host. Unknown until the first event after the session has started. */
  hasOtherGuests?: boolean;
  started = false;
  /** Those that its extensions have asked for, and that are under way. To Pi, the session is not idle meanwhile. */
  compactions = 0;
  /** The reply that `message_update` events are building. */
  partialReply?: AssistantMessage;
  /** The events that have fired here, and that the host has yet to send. */
  firedEarly?: EarlyEvent[];
  /** `ctx.model`, until the code that read it yields. */
  lentModel?: { model: ChatModel; ifEdited(model: ChatModel): ChatModel | undefined };
  /** The latest. The embedded engine passes the thread's timers through it. */
  lull?: Lull;
  /** Set by `sendUserMessage` until the code that called it yields. In Pi the session is not busy before that. */
  isAboutToWork = false;

  readonly #id: number;
  readonly #peer: Peer;
  /** All that were made, since even an unloaded extension may have a command under way. */
  #realms: Realm[] = [];
  // Few threads need all of these, so each is made on its first use.
  #models?: ThreadModels;
  #mcpServers?: McpServers;
  #pendingNamespaces?: Map<string, PendingNamespace>;
  #session?: SessionMirror;
  #history?: Histories;
  #context?: ExtensionContext;
  #ui?: ExtensionUIContext;
  #hasUI?: boolean;
  #run?: AbortController;
  #closed = false;

  constructor(id: number, info: ThreadInfo, peer: Peer, platform: Platform, services: Services) {
    this.#id = id;
    this.info = info;
    this.#peer = peer;
    this.platform = platform;
    this.services = services;
  }

  get readOnly(): boolean {
    return this.info.readOnly;
  }

  /** Whether the host is waiting for the guest, in this thread or another. */
  get isAnswering(): boolean {
    return this.#peer.isAnswering;
  }

  get models(): ThreadModels {
    this.#models ??= new ThreadModels();
    return this.#models;
  }

  /** Whether a provider's list of models is on its way. */
  get awaitsModels(): boolean {
    return Boolean(this.#models?.refreshes.size);
  }

  get mcpServers(): McpServers {
    this.#mcpServers ??= new McpServers(this);
    return this.#mcpServers;
  }

  get pendingNamespaces(): Map<string, PendingNamespace> {
    this.#pendingNamespaces ??= new Map();
    return this.#pendingNamespaces;
  }

  get session(): SessionMirror {
    this.#session ??= new SessionMirror(this);
    return this.#session;
  }

  get history(): Histories {
    this.#history ??= { hooks: new EditableHistory(), provider: new History(), preview: new History() };
    return this.#history;
  }

  get context(): ExtensionContext {
    this.#context ??= createContext(this);
    return this.#context;
  }

  /** Whether a person can answer dialogs. */
  get hasUI(): boolean {
    this.#hasUI ??= this.ask<boolean>("hasUI");
    return this.#hasUI;
  }

  get ui(): ExtensionUIContext {
    this.#ui ??= createUi(this);
    return this.#ui;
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
    if (run) this.within(() => run.abort());
  }

  /** Has the host wait for the thread to close, since code will run then. */
  announceLastWords(): void {
    if (!this.readOnly) this.tell("lastWords");
  }

  beginLull(): void {
    if (!this.readOnly && !this.lull?.holdsTimers) this.lull = new Lull(this);
  }

  endRun(aborted: boolean): void {
    if (aborted) this.abortRunSignal();
    this.#run = undefined;
  }

  compact(instructions?: string): Promise<CompactionResult> {
    this.compactions++;
    return this.request<CompactionResult>("compact", instructions).finally(() => this.compactions--);
  }

  ask<T>(method: string, value?: unknown): T {
    if (this.#closed) throw new Error("The extension's thread has closed");
    return this.#peer.requestBlocking(method, this.#id, value) as T;
  }

  /** Asks for something that takes time. */
  async request<T>(method: string, value?: unknown, options?: RequestOptions): Promise<T> {
    if (this.#closed) throw new Error("The extension's thread has closed");
    return (await this.#peer.request(method, this.#id, value, {
      ...options,
      within: (code) => this.within(code),
    })) as T;
  }

  tell(method: string, value?: unknown): void {
    if (!this.#closed) this.#peer.notify(method, this.#id, value);
  }

  /** For what is about no conversation. It works after the thread has closed. */
  tellWorkspace(method: string, value: unknown): void {
    this.#peer.notify(method, undefined, value);
  }

  report(extension: string, activity: string, error: unknown): void {
    this.tell("problem", { extension, activity, error: messageOf(error) });
  }

  /** A realm for one file's modules, which closes with the thread. */
  createRealm(file: string): Realm {
    const realm = this.platform.createRealm(this, (activity, error) => {
      const service = this.services.running.get(file);
      if (service) service.fault(activity, error);
      else this.report(file, activity, error);
    });
    this.#realms.push(realm);
    return realm;
  }

  /** Lets a realm outlive the thread. */
  releaseRealm(realm: Realm): void {
    this.#realms = this.#realms.filter((other) => other !== realm);
  }

  /** Forgets all that the extensions registered, so that they can load again. */
  unload(keepsModules = false): void {
    this.formerExtensions = keepsModules ? [...this.extensions] : undefined;
    if (!this.#closed) {
      if (!keepsModules) this.platform.forgetCode();
      if (this.#context) expire(this.#context, this.platform);
      this.#context = undefined;
    }
    for (const extension of this.extensions.splice(0)) extension.retire();
    this.#models = this.#mcpServers = this.#pendingNamespaces = undefined;
    this.#session?.releaseGiven();
    this.resources = undefined;
    this.firedEarly = undefined;
    this.started = false;
  }

  close(): void {
    this.#closed = true;
    this.unload();
    if (this.lull?.holdsTimers) {
      // As in Pi, they fire once the session has ended.
      if (this.#context) expire(this.#context, this.platform);
      this.lull.release();
    }
    for (const realm of this.#realms) realm.close();
  }

  /** Any of the thread's realms will do: it keeps faults from being charged to another thread. */
  within<T>(code: () => T): T {
    const first = this.extensions[0];
    const extension = first?.service ? (this.extensions.find(({ service }) => !service) ?? first) : first;
    const realm = extension?.realm ?? this.#realms[0];
    return realm ? realm.run(code) : code();
  }
}
