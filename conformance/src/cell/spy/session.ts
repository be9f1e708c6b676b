// An extension that is loaded after the one under test. It reports every event and the session's final state,
// and has commands that bring about the events which no prompt does.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { MODEL_URL } from "../protocol.ts";
import { report } from "./report.ts";

type Event = { type: string } & Record<string, unknown>;

const WHOLE = `session_start session_shutdown session_info_changed session_before_switch session_before_fork
  session_before_compact session_compact session_compact_failed session_before_tree session_tree resources_discover
  input before_agent_start agent_start agent_settled turn_start message_end tool_call tool_result
  tool_execution_start tool_execution_end model_select thinking_level_select mcp_servers_change
  ui_prompt_start ui_prompt_end user_bash`.split(/\s+/);

const roles = (messages: unknown) => (messages as { role: string }[]).map(({ role }) => role).join(" ");

/** The rest of these events repeats what the model or another event receives. */
const ABRIDGED: Record<string, (event: Event) => object> = {
  context: ({ messages }) => ({ roles: roles(messages) }),
  context_with_system: ({ messages }) => ({ roles: roles(messages) }),
  agent_end: ({ messages }) => ({ roles: roles(messages) }),
  message_start: ({ message }) => ({ roles: roles([message]) }),
  message_update: ({ assistantMessageEvent }) => ({ kind: (assistantMessageEvent as Event).type }),
  turn_end: ({ turnIndex, outcome, entries }) => ({ turnIndex, outcome, entries }),
  agent_before_settle: ({ outcome, entries }) => ({ outcome, entries }),
  tool_execution_update: ({ toolName }) => ({ toolName }),
  before_provider_request: () => ({}),
  before_provider_headers: () => ({}),
  after_provider_response: ({ status }) => ({ status }),
  provider_stream_event: () => ({}),
};

function stateOf(pi: ExtensionAPI, ctx: ExtensionContext) {
  return {
    name: pi.getSessionName(),
    model: `${ctx.model?.provider}/${ctx.model?.id}`,
    thinkingLevel: pi.getThinkingLevel(),
    activeTools: pi.getActiveTools(),
    tools: pi.getAllTools().map(({ name, description, parameters }) => ({ name, description, parameters })),
    commands: pi.getCommands().map(({ name, description, source }) => ({ name, description, source })),
    file: ctx.sessionManager.getSessionFile(),
    entries: ctx.sessionManager.getEntries(),
    leaf: ctx.sessionManager.getLeafId(),
  };
}

function registerCommands(pi: ExtensionAPI): void {
  const firstOf = (role: string, ctx: ExtensionContext) =>
    ctx.sessionManager.getBranch().find((entry) => entry.type === "message" && entry.message.role === role)?.id ?? "";
  pi.registerCommand("spy", {
    async handler(line, ctx) {
      const [action = "", provider = ""] = line.split(" ");
      const actions: Record<string, () => Promise<unknown>> = {
        // What a command has set going may not have made the session busy yet.
        idle: () => new Promise((done) => setTimeout(done, 50)).then(() => ctx.waitForIdle()),
        search: async () => pi.setActiveTools([...pi.getActiveTools(), "grep", "find", "ls"]),
        compact: () =>
          new Promise((done) => ctx.compact({ onComplete: done, onError: (error) => done(error.message) })),
        tree: () => ctx.navigateTree(firstOf("assistant", ctx)),
        fork: () => ctx.fork(firstOf("user", ctx)),
        new: () => ctx.newSession(),
        async redirect() {
          pi.registerProvider(provider, { baseUrl: MODEL_URL });
          const model = ctx.modelRegistry.getAll().find((model) => model.provider === provider);
          return model?.baseUrl === MODEL_URL && pi.setModel(model);
        },
        async model() {
          const other = ctx.modelRegistry.find("scripted", "other");
          pi.setThinkingLevel("high");
          return other && pi.setModel(other);
        },
      };
      const result = await actions[action]?.();
      report("events", { type: `spy_${action}`, result });
    },
  });
}

export default function spy(pi: ExtensionAPI): void {
  const on = pi.on as unknown as (name: string, handler: (event: Event, ctx: ExtensionContext) => void) => void;
  for (const type of WHOLE) on(type, (event) => report("events", event));
  for (const [type, abridge] of Object.entries(ABRIDGED))
    on(type, (event) => report("events", { type, ...abridge(event) }));
  on("session_shutdown", (_, ctx) => report("state", stateOf(pi, ctx)));
  on("session_shutdown", (_, { modelRegistry }) => {
    report("events", {
      type: "spy_models",
      models: modelRegistry.getAvailable().map(({ provider, id }) => `${provider}/${id}`),
    });
  });
  const skill = process.env.SPY_SKILL;
  if (skill) pi.on("resources_discover", () => ({ skillPaths: [skill] }));
  registerCommands(pi);
}
