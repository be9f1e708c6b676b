// Who owns what, so that a fault is charged to one extension and a closed thread leaves nothing behind.

import type { Siblings } from "../loader/loader.ts";
import type { FaultListener, Realm, RealmThread } from "../runtime/platform.ts";
import { builtin } from "./builtins.ts";
import { chunk } from "./chunks.ts";
import { createProcess } from "./globals/process.ts";
import type * as errors from "./lazy/node/errors.ts";
import { Loader } from "./loader.ts";
import { sourceFrames } from "./stack.ts";
import { createTimers } from "./timers.ts";

type Globals = ReturnType<typeof createTimers> & { process: NodeJS.Process };

const realmsOfThread = new WeakMap<object, EmbeddedRealm[]>();

/**
 * The realm whose code was last called. QuickJS carries no context across `await`, but every task belongs to one
 * thread and its promise jobs run before the next task, so this is at least in the right thread.
 */
let current: EmbeddedRealm | undefined;
let depth = 0;

export class EmbeddedRealm implements Realm {
  readonly thread: RealmThread;
  serving?: object;
  /** The timers, watchers, files and processes that end with the realm. */
  readonly resources = new Set<{ close(): void }>();
  onFault: FaultListener;
  closed = false;
  readonly loader: Loader;
  readonly #siblings: EmbeddedRealm[];
  #globals?: Globals;

  constructor(thread: RealmThread, onFault: FaultListener) {
    this.thread = thread;
    this.onFault = onFault;
    this.loader = new Loader(
      () => this.globals,
      (specifier) => {
        const exports = builtin(specifier, this);
        return exports && { exports };
      },
    );
    this.#siblings = realmsOfThread.get(thread) ?? [];
    this.#siblings.push(this);
    realmsOfThread.set(thread, this.#siblings);
  }

  get globals(): Globals {
    this.#globals ??= Object.assign(createTimers(this), { process: createProcess(this) });
    return this.#globals;
  }

  async importDefault(file: string, siblings?: Siblings): Promise<unknown> {
    this.loader.siblings = siblings;
    return (await this.run(() => this.loader.import("/", file))).default;
  }

  run<T>(code: () => T): T {
    const outer = depth++ > 0 ? current : this;
    current = this;
    try {
      return code();
    } finally {
      depth--;
      current = outer;
    }
  }

  /** Makes a task for the event loop, which calls `callback` as this realm's code and reports what it throws. */
  task<A extends unknown[]>(activity: string, callback: (...args: A) => void, args: unknown[] = []): () => void {
    if (typeof callback !== "function")
      throw chunk<typeof errors>("embedded.node.errors").invalidType("callback", "of type function", callback);
    return () => {
      try {
        this.run(() => callback(...(args as A)));
      } catch (error) {
        this.onFault(activity, error);
      }
    };
  }

  close(): void {
    this.closed = true;
    if (this.resources.size === 0) return;
    for (const resource of this.resources) this.task("close", () => resource.close())();
    this.resources.clear();
  }

  /** The realm in this one's thread that made `error`, as far as its stack tells. */
  blame(error: unknown): EmbeddedRealm {
    for (const { file } of sourceFrames(error)) {
      const owner = [this, ...this.#siblings].find((realm) => realm.loader.has(file));
      if (owner) return owner;
    }
    return this;
  }
}

/** The realm of code that reaches timers or `process` through `globalThis`. */
export function currentRealm(): EmbeddedRealm {
  if (!current) throw new Error("No extension is running");
  return current;
}

/** Charges an error that nothing caught. */
export function reportFault(activity: string, error: unknown, suspect = current): void {
  if (suspect) suspect.blame(error).onFault(activity, error);
  else console.error(error);
}

const rejections = new Map<object, { reason: unknown; suspect?: EmbeddedRealm }>();

export function trackRejection(promise: object, reason: unknown, handled: boolean): void {
  if (handled) rejections.delete(promise);
  else rejections.set(promise, { reason, suspect: current });
}

/** Called when a task's promise jobs have run, so a rejection still without a handler will stay so. */
export function reportRejections(): void {
  if (rejections.size === 0) return;
  for (const [promise, { reason, suspect }] of rejections) {
    rejections.delete(promise);
    reportFault("unhandledRejection", reason, suspect);
  }
}
