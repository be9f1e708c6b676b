// What tools, hooks and sections are told of their conversation.

import type { Message } from "@earendil-works/pi-ai";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { unsupported, unsupportedMethods, unsupportedProperties } from "../runtime/errors.ts";
import { allTools } from "../runtime/loadout.ts";
import type { Thread } from "../runtime/thread.ts";
import { createModels, type Providers } from "./models.ts";
import type { Agent, CallContext, Entry, HookApi, Models } from "./types.ts";

const DOCUMENT_READS = ["snapshot", "snapshotAsOf", "watchDoc"];
const ENTRY_KINDS: Record<string, string> = {
  user: "pi.user",
  assistant: "pi.assistant",
  toolResult: "pi.tool-result",
  system: "pi.system",
};

export function commonApi(thread: Thread, providers: Providers) {
  let models: Models | undefined;
  return {
    ...unsupportedMethods("api", [...DOCUMENT_READS, "readSignal"]),
    conversationId: thread.info.name,
    now: Date.now,
    get models(): Models {
      models ??= createModels(providers, () => thread);
      return models;
    },
  };
}

export const documentReader = () => unsupportedMethods("input.read", DOCUMENT_READS);

/** The context of hooks and sections, which stops with the run. */
export function runContext(thread: Thread): CallContext {
  return {
    get abortSignal() {
      return thread.runSignal;
    },
  };
}

/** pi-durable's execution environment has files and a shell too. */
export function environment(thread: Thread): { cwd: string } {
  const get = (_: object, name: string | symbol) => {
    if (typeof name === "symbol" || name === "then" || name === "toJSON") return undefined;
    if (name in Object.prototype) return Reflect.get(Object.prototype, name);
    throw unsupported(`env.${name}: use Node's own modules`);
  };
  return Object.assign(Object.create(new Proxy({}, { get })), { cwd: thread.info.cwd });
}

export function agentOf(thread: Thread): Agent {
  const { model, thinkingLevel, cwd } = thread.context;
  const active = thread.ask<string[]>("activeTools");
  const agent: Agent = {
    model: model && { provider: model.provider, modelId: model.id },
    thinkingLevel: thinkingLevel ?? "off",
    cwd,
    tools: allTools(thread).filter(({ name }) => active.includes(name)),
  };
  return Object.defineProperties(
    agent,
    unsupportedProperties("agent", ["extensions", "callable", "deferred", "sections"]),
  );
}

/** Without Pi's own roles, such as `custom`. */
export function forModel(thread: Thread, messages: readonly unknown[]): Message[] {
  return thread.platform.library("@earendil-works/pi-coding-agent").convertToLlm(messages as never);
}

/** Those that the model reads. */
export function toEntries(thread: Thread, entries: SessionEntry[]): Entry[] {
  const { sessionEntryToContextMessages } = thread.platform.library("@earendil-works/pi-coding-agent");
  return entries.flatMap((entry) => {
    const model = forModel(thread, sessionEntryToContextMessages(entry));
    const kind = entry.type === "compaction" ? "pi.compaction" : ENTRY_KINDS[model[0]?.role ?? ""];
    return kind ? { id: entry.id, conversationId: thread.info.name, kind, model } : [];
  });
}

export function hookApi(thread: Thread, providers: Providers): HookApi {
  const readers: Pick<HookApi, "entry" | "entries"> = {
    async entry(id) {
      if (typeof id !== "string") throw unsupported("api.entry() with anything but an entry's id");
      const entry = thread.session.getEntry(id);
      return entry && toEntries(thread, [entry])[0];
    },
    // A cursor is the query for what is left.
    async entries(query, limit, cursor) {
      const { minEntryId, maxEntryId, order = "descending" } = cursor ?? query;
      const branch = thread.session.getBranch(maxEntryId);
      const first = Math.max(
        0,
        branch.findIndex(({ id }) => id === minEntryId),
      );
      const found = toEntries(thread, branch.slice(first));
      if (order === "descending") found.reverse();
      const following = found[limit]?.id;
      const bound = order === "descending" ? { maxEntryId: following } : { minEntryId: following };
      return {
        items: found.slice(0, limit),
        next: following ? { minEntryId, maxEntryId, order, ...bound } : undefined,
      };
    },
  };
  const api = Object.assign(commonApi(thread, providers), readers, unsupportedMethods("a hook's api", ["memo"]));
  return Object.defineProperties(api, unsupportedProperties("a hook's api", ["taskId"]));
}
