// Who owns what, so that a fault is charged to one extension and a closed thread leaves no timer behind.

import { AsyncLocalStorage } from "node:async_hooks";
import type { ModuleLoader, Siblings } from "../loader/loader.ts";
import { EXIT_EVENTS, type FaultListener, type Realm, type RealmThread } from "../runtime/platform.ts";
import type { Modules } from "./modules.ts";

type Callback = (...args: unknown[]) => void;
type Timer = NodeJS.Timeout | NodeJS.Immediate;

/** Timers that are over are forgotten in batches of at least this many. */
const SWEEP_INTERVAL = 64;

const running = new AsyncLocalStorage<NodeRealm>();

/** The realm that started the code now running. */
export function currentRealm(): NodeRealm | undefined {
  return running.getStore();
}

export class NodeRealm implements Realm {
  readonly thread: RealmThread;
  serving?: object;
  readonly onFault: FaultListener;
  file = "";
  loader?: ModuleLoader;
  readonly #modules: Modules;
  readonly #timers = new Map<Timer, () => void>();
  readonly #listeners: [event: string, listener: Callback][] = [];
  #nextSweep = SWEEP_INTERVAL;
  #closed = false;

  constructor(modules: Modules, thread: RealmThread, onFault: FaultListener) {
    this.#modules = modules;
    this.thread = thread;
    this.onFault = onFault;
  }

  async importDefault(file: string, siblings?: Siblings): Promise<unknown> {
    this.file = file;
    const loader = this.#modules.createLoader(file, {
      setTimeout: this.#own(setTimeout, clearTimeout),
      setInterval: this.#own(setInterval, clearInterval),
      setImmediate: this.#own(setImmediate, clearImmediate),
      queueMicrotask: (callback: Callback) => queueMicrotask(this.#guard("microtask", callback)),
      process: this.#ownProcess(),
    });
    loader.siblings = siblings;
    this.loader = loader;
    return (await this.run(() => loader.import("/", file))).default;
  }

  run<T>(code: () => T): T {
    return running.run(this, code);
  }

  /** To the extension, the end of its thread is the end of the process. */
  close(): void {
    const place = ([event]: [string, Callback]) => EXIT_EVENTS.indexOf(event);
    for (const [event, listener] of this.#listeners.splice(0).sort((one, other) => place(one) - place(other))) {
      const isDue = EXIT_EVENTS.includes(event) && process.listeners(event as "exit").includes(listener);
      process.off(event, listener);
      if (isDue) this.run(() => this.#guard("exit", listener)(0));
    }
    this.#closed = true;
    for (const clear of this.#timers.values()) clear();
    this.#timers.clear();
  }

  #ownProcess(): NodeJS.Process {
    const listen = (method: "on" | "once") => (event: string, listener: Callback) => {
      process[method](event, listener);
      this.#listeners.push([event, listener]);
      if (EXIT_EVENTS.includes(event)) this.thread.announceLastWords();
      return owned;
    };
    const own: Record<string | symbol, unknown> = { on: listen("on"), addListener: listen("on"), once: listen("once") };
    const owned: NodeJS.Process = new Proxy(process, {
      get: (_, name) => (Object.hasOwn(own, name) ? own[name] : Reflect.get(process, name)),
      set: (_, name, value) => Reflect.set(process, name, value),
    });
    return owned;
  }

  /** The result keeps the properties of `set`, by which `util.promisify` knows it. */
  #own<T extends Timer>(set: (callback: Callback, ...args: never[]) => T, clear: (timer: T) => void) {
    const owned = (callback: Callback, ...args: never[]) => {
      const timer = set(this.#guard("timer", callback), ...args);
      if (this.#closed) clear(timer);
      else if (this.#timers.set(timer, () => clear(timer)).size > this.#nextSweep) this.#sweep();
      return timer;
    };
    return Object.setPrototypeOf(owned, set);
  }

  #sweep(): void {
    for (const timer of this.#timers.keys())
      if ((timer as { _destroyed?: boolean })._destroyed) this.#timers.delete(timer);
    this.#nextSweep = 2 * this.#timers.size + SWEEP_INTERVAL;
  }

  #guard(activity: string, callback: Callback): Callback {
    // Node words the error for anything else.
    if (typeof callback !== "function") return callback;
    const realm = this;
    return function (this: unknown, ...args) {
      try {
        if (!realm.#closed) callback.apply(this, args);
      } catch (error) {
        realm.onFault(activity, error);
      }
    };
  }
}
