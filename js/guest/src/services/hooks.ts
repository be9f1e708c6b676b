// pi-durable's hooks, as handlers of Pi's events.

import type { AssistantMessage, Tool } from "@earendil-works/pi-ai";
import type { ExtensionAPI, TurnEndEvent } from "@earendil-works/pi-coding-agent";
import { messageOf, unsupported } from "../runtime/errors.ts";
import { subscribe } from "../runtime/events/hook.ts";
import type { Extension, Listener } from "../runtime/extension.ts";
import { isObject } from "../runtime/json.ts";
import { allTools } from "../runtime/loadout.ts";
import { sendUserMessage } from "../runtime/session/messages.ts";
import type { Thread } from "../runtime/thread.ts";
import { forModel, hookApi, runContext, toEntries } from "./api.ts";
import { checkResult, fromPiResult, type PiResult, textOf, toPiResult } from "./results.ts";
import type { Service } from "./service.ts";
import type { CompactionHooks, GenerationHooks, HookedCall, ToolHooks, ToolResult } from "./types.ts";

type Hooks = GenerationHooks & ToolHooks & CompactionHooks;
/** Calls the plugin's handler with these arguments, and with its `api` and `context`. */
type Ask = (...args: unknown[]) => Promise<Record<string, unknown> | undefined>;
type Adapter = (on: ExtensionAPI["on"], ask: Ask, thread: Thread) => void;

/** The answers and the compactions that a hook has decided on. The first decision stands. */
const decided = new WeakSet<object>();

/** How the results begin that Pier gives for a call that did not run. Any other is a hook's refusal. */
const REFUSALS: [code: string, start: RegExp][] = [
  ["tool_unavailable", /^Tool \S+ not found/],
  ["invalid_arguments", /^(Validation failed|Invalid arguments|This call did not run)/],
  ["interrupted", /^This call was interrupted/],
];

const GENERATION: Record<keyof GenerationHooks, Adapter> = {
  beforeRequest: (on, ask, thread) =>
    on("context_with_system", ({ messages }) => ask({ messages: forModel(thread, messages) })),

  beforeProviderRequest: (on, ask) =>
    on("before_provider_request", async ({ payload }, { model }) => (await ask({ model, payload }))?.payload),

  afterResponse: (on, ask) =>
    on("message_end", async ({ message }) => void (message.role === "assistant" && (await ask(message)))),

  onYield: (on, ask, thread) =>
    on("turn_end", async ({ outcome, message, toolResults }) => {
      if (outcome !== "completed" || toolResults.length > 0 || decided.has(message)) return;
      const content = (await ask(message as AssistantMessage))?.continue;
      if (content === undefined) return;
      sendUserMessage(thread, content as string, { deliverAs: "followUp" });
      decided.add(message);
    }),

  afterTools: (on, ask) =>
    on("turn_end", async ({ messageEntryId, toolResultEntryIds }) => {
      if (toolResultEntryIds.length > 0) await ask(messageEntryId, toolResultEntryIds);
    }),

  afterRun(on, ask, thread) {
    let [firstTurn, lastTurn]: (TurnEndEvent | undefined)[] = [];
    on("before_agent_start", () => {
      firstTurn = undefined;
    });
    on("turn_end", (turn) => {
      firstTurn ??= turn;
      lastTurn = turn;
    });
    on("agent_before_settle", async (event) => {
      if (event.outcome !== "completed" || event.continue || !firstTurn || !lastTurn) return;
      const before = thread.session.getBranch(firstTurn.messageEntryId);
      const input = before.findLast((entry) => entry.type === "message" && entry.message.role === "user");
      const [answer, result] = [lastTurn.messageEntryId, lastTurn.toolResultEntryIds.at(-1)];
      const first = input?.id ?? firstTurn.messageEntryId;
      await ask({ reason: result ? "terminate" : "answer", first, answer, last: result ?? answer });
    });
  },
};

const TOOL: Record<keyof ToolHooks, Adapter> = {
  beforeTool: (on, ask, thread) =>
    on("tool_call", async (event) => {
      const call = toCall(event, event.input);
      const decision = await ask(call).catch((error) => ({ block: messageOf(error) }) as Record<string, unknown>);
      const { block, sleep, arguments: rewritten } = decision ?? {};
      if (block !== undefined && block !== false) return { block: true, reason: `Tool call blocked: ${block}` };
      if (sleep !== undefined) throw unsupported("a beforeTool hook's sleep");
      if (rewritten === undefined) return undefined;
      const { validateToolArguments } = thread.platform.library("@earendil-works/pi-ai");
      const tool = allTools(thread).find(({ name }) => name === call.name) as Tool;
      const valid = { ...validateToolArguments(tool, { ...call, arguments: rewritten as never }) };
      // Pi's handlers edit the input in place.
      for (const key of Object.keys(event.input)) Reflect.deleteProperty(event.input, key);
      Object.assign(event.input, valid);
      return undefined;
    }),

  afterTool(on, ask) {
    const replace = async (call: HookedCall, result: ToolResult) => {
      const replacement = await ask(call, result);
      if (replacement === undefined) return undefined;
      checkResult(replacement, "An afterTool hook");
      return toPiResult(replacement);
    };
    // Pi has no `tool_result` for a call that did not run, so its result is caught as a message.
    const notRun = new Map<string, HookedCall>();
    on("tool_execution_start", (event) => {
      if (!event.parentToolCallId) notRun.set(event.toolCallId, toCall(event, event.args));
    });
    on("tool_result", async (event) => {
      notRun.delete(event.toolCallId);
      Object.assign(event, await replace(toCall(event, event.input), fromPiResult(event as PiResult)));
    });
    on("message_end", async ({ message }) => {
      if (message.role !== "toolResult") return undefined;
      const call = notRun.get(message.toolCallId);
      notRun.delete(message.toolCallId);
      if (!call || !message.isError) return undefined;
      const text = textOf(message.content);
      const [code] = REFUSALS.find(([, start]) => start.test(text)) ?? ["blocked"];
      const diagnostics = [{ severity: "error" as const, code, message: text }];
      const replaced = await replace(call, { output: [], isError: true, diagnostics });
      if (!replaced) return undefined;
      const { content, details, isError } = replaced;
      return { message: { ...message, content, details: details as never, isError: isError === true } };
    });
  },
};

const COMPACTION: Record<keyof CompactionHooks, Adapter> = {
  beforeCompact: (on, ask, thread) =>
    on("session_before_compact", async (event) => {
      if (decided.has(event)) return undefined;
      const { reason, branchEntries, customInstructions: instructions, preparation } = event;
      const { firstKeptEntryId, tokensBefore, messagesToSummarize, turnPrefixMessages } = preparation;
      const placeOf = (wanted?: string) => branchEntries.findIndex(({ id }) => id === wanted);
      const previous = branchEntries.filter((entry) => entry.type === "compaction").slice(-1);
      const since = Math.max(0, placeOf(previous[0]?.firstKeptEntryId));
      const replaced = branchEntries
        .slice(since, placeOf(firstKeptEntryId))
        .filter(({ type }) => type !== "compaction");
      const head = toEntries(thread, previous);
      const entries = [...head, ...toEntries(thread, replaced)];
      const summarised = forModel(thread, [...messagesToSummarize, ...turnPrefixMessages]);
      const messages = [...head.flatMap(({ model }) => model), ...summarised];

      const decision = await ask({ reason, entries, messages, firstKept: firstKeptEntryId, instructions });
      if (decision?.kind === "decline" || decision?.decline === true) return { cancel: true };
      if (typeof decision?.summary !== "string") return undefined;
      decided.add(event);
      return { compaction: { summary: decision.summary, firstKeptEntryId, tokensBefore } };
    }),
};

const ADAPTERS = { "pi.generation": GENERATION, "pi.tool": TOOL, "pi.compaction": COMPACTION };

export function subscribeHooks(member: Extension, { definition, providers }: Service): void {
  const { thread } = member;
  const on = ((event: string, handler: Listener) => subscribe(member, event, handler)) as ExtensionAPI["on"];
  for (const { task, handlers } of definition.hooks) {
    for (const [name, adapt] of Object.entries(ADAPTERS[task])) {
      const handler = (handlers as Partial<Hooks>)[name as keyof Hooks] as Listener | undefined;
      if (handler === undefined) continue;
      if (typeof handler !== "function") throw new TypeError(`Its ${name} hook is not a function`);
      const api = hookApi(thread, providers);
      const ask: Ask = async (...args) => {
        const decision = await handler.call(handlers, ...args, api, runContext(thread));
        if (!isObject(decision)) return undefined;
        if (Array.isArray(decision.tasks) && decision.tasks.length > 0) throw unsupported(`tasks from ${name}`);
        return decision;
      };
      adapt(on, ask, thread);
    }
  }
}

function toCall(event: { toolCallId: string; toolName: string; parentToolCallId?: string }, args: object): HookedCall {
  const { toolCallId: id, toolName: name, parentToolCallId: callId } = event;
  return { type: "toolCall", id, name, arguments: args as never, ...(callId && { parent: { callId } }) };
}
