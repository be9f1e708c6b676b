// What one run of a factory holds. A service plugin's outlives every thread, and has a member in each.

import { messageOf, unsupported } from "../runtime/errors.ts";
import { subscribe } from "../runtime/events/hook.ts";
import type { Extension } from "../runtime/extension.ts";
import type { Realm } from "../runtime/platform.ts";
import type { Thread } from "../runtime/thread.ts";
import { registerTool } from "../runtime/tools.ts";
import { type Definition, readDefinition, refuseCollisions } from "./definition.ts";
import { subscribeHooks } from "./hooks.ts";
import { createModels, Providers } from "./models.ts";
import { offerSections } from "./sections.ts";
import { toDefinition } from "./tools.ts";
import type { Log, PluginContext } from "./types.ts";
import { keepToolsWrapped } from "./wraps.ts";

/** A fault that keeps coming back is reported once, as long as it is among this many. */
const REMEMBERED_FAULTS = 100;

export class Service {
  readonly context: PluginContext;
  readonly providers = new Providers(() => this.#members);
  /** Set by `define`. An extension that only uses the context has none. */
  definition!: Definition;
  /** The extension whose factory this is for. */
  readonly #first: Extension;
  readonly #members = new Set<Extension>();
  /** The thread of each call under way, oldest first. */
  #calls: { thread: Thread }[] = [];
  readonly #closers: (() => unknown)[] = [];
  readonly #faults = new Set<string>();
  #closed = false;

  constructor(first: Extension) {
    this.#first = first;
    const { thread, origin, realm } = first;
    this.context = {
      env: realm.run(() => process.env),
      workdir: thread.info.cwd,
      get dataDir() {
        if (!origin.dataDir) throw unsupported("ctx.dataDir for this plugin, which may not use the data folder");
        return origin.dataDir;
      },
      log: this.#createLog(),
      models: createModels(this.providers, () => this.#currentThread()),
      now: Date.now,
      problem: (text) => this.#report("problem", messageOf(text)),
      onClose: (callback) => {
        if (typeof callback !== "function") throw new TypeError("ctx.onClose() needs a function");
        this.#closers.push(callback);
        if (this.#closed) this.close();
      },
      cancelReminder: async (conversationId, id) => {
        const calling = this.#calls.findLast((call) => call.thread.info.name === conversationId);
        if (!calling) throw unsupported("ctx.cancelReminder() outside a tool or a hook of that conversation");
        return calling.thread.request<boolean>("cancelReminder", String(id));
      },
    };
  }

  define(returned: unknown): void {
    this.definition = readDefinition(returned);
  }

  /** Offers the plugin to the thread of `member`, which is loading. */
  join(member: Extension): void {
    refuseCollisions(member, this.definition);
    member.service = this;
    for (const tool of this.definition.tools) registerTool(member, toDefinition(member, tool));
    subscribeHooks(member, this);
    offerSections(member, this.definition);
    keepToolsWrapped(member, this.definition);
    this.#admit(member);
  }

  leave(member: Extension): void {
    this.#members.delete(member);
    this.#calls = this.#calls.filter(({ thread }) => thread !== member.thread);
  }

  /** For a Pi extension that uses the context, which then ends with its session. */
  serveExtension(): void {
    subscribe(this.#first, "session_shutdown", () => this.close());
    this.#admit(this.#first);
  }

  /** The plugin's realm as one thread uses it. */
  realmFor(thread: Thread): Realm {
    const { realm } = this.#first;
    const run = <T>(code: () => T): T => {
      const call = { thread };
      const end = () => {
        this.#calls = this.#calls.filter((other) => other !== call);
        realm.serving = this.#calls.at(-1)?.thread ?? thread;
      };
      this.#calls.push(call);
      realm.serving = thread;
      let result: T | undefined;
      try {
        result = realm.run(code);
        return result;
      } finally {
        if (result instanceof Promise) result.then(end, end);
        else end();
      }
    };
    return { run, importDefault: (file) => realm.importDefault(file), close() {} };
  }

  /** For an error that belongs to no call. */
  fault(activity: string, error: unknown): void {
    const message = messageOf(error);
    if (this.#faults.has(message)) return;
    if (this.#faults.size >= REMEMBERED_FAULTS) this.#faults.clear();
    this.#faults.add(message);
    this.#report(activity, message);
  }

  /** Runs the `onClose` callbacks, the latest first. */
  async close(): Promise<void> {
    this.#closed = true;
    for (let closer = this.#closers.pop(); closer; closer = this.#closers.pop()) {
      try {
        await this.#first.realm.run(closer);
      } catch (error) {
        this.fault("onClose", error);
      }
    }
  }

  /** Closes, and then stops the plugin's timers. */
  async end(): Promise<void> {
    await this.close();
    this.#first.realm.close();
  }

  #admit(member: Extension): void {
    this.providers.registerIn(member);
    this.#members.add(member);
  }

  /** QuickJS carries no context across `await`, so code that is not told its thread gets the latest call's. */
  #currentThread(): Thread {
    const open = this.#first.state === "closed" ? this.#members.values().next().value : this.#first;
    const thread = (this.#calls.at(-1) ?? open)?.thread;
    if (!thread) throw unsupported("reading or calling ctx.models while no conversation is open");
    return thread;
  }

  #report(activity: string, error: string): void {
    this.#first.thread.tellWorkspace("serviceProblem", { extension: this.#first.file, activity, error });
  }

  /** It can be called too, since some Pi extensions call `pi.log` where a host has one. */
  #createLog(): Log {
    const at = (level: keyof Log) => (event: string, fields?: object) => {
      const entry = { plugin: this.#first.file, level, event: messageOf(event), fields: fieldsAsJson(fields) };
      this.#first.thread.tellWorkspace("serviceLog", entry);
    };
    return Object.assign(at("info"), { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") });
  }
}

/** Logging never throws. */
function fieldsAsJson(fields: unknown): string | undefined {
  const plain = (_: string, value: unknown) =>
    value instanceof Error || typeof value === "bigint" ? messageOf(value) : value;
  try {
    return JSON.stringify(fields, plain);
  } catch (error) {
    return JSON.stringify({ unloggable: messageOf(error) });
  }
}
