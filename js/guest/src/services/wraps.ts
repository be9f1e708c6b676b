// Wraps of tools, whoever has them: a service plugin, a Pi extension or the host.

import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../runtime/errors.ts";
import { subscribe } from "../runtime/events/hook.ts";
import type { Extension } from "../runtime/extension.ts";
import { createToolContext } from "../runtime/loadout.ts";
import type { Thread } from "../runtime/thread.ts";
import { declareTool, ownerOf } from "../runtime/tools.ts";
import type { Definition } from "./definition.ts";
import { fromPiResult, type PiResult } from "./results.ts";
import { toDefinition } from "./tools.ts";
import type { ServiceTool, ToolWrap } from "./types.ts";

interface Wrapper {
  member: Extension;
  wrap: ToolWrap;
}

/** The tools of Pi and of the host keep limits of their own. */
const UNLIMITED = { maxBytes: Number.POSITIVE_INFINITY, maxLines: Number.POSITIVE_INFINITY };
const CALLERS = { direct: undefined, "model-only": ["model"], hidden: [] } as const;

/** The definitions that are the outcome of wrapping. */
const wrapped = new WeakSet<ToolDefinition>();

const toolWraps = ({ wraps }: Definition) => wraps.filter((wrap) => typeof (wrap as ToolWrap).tool === "string");

/** A wrap may be for a later plugin's tool, or for one that appears between runs. */
export function keepToolsWrapped(member: Extension, definition: Definition): void {
  if (toolWraps(definition).length === 0) return;
  for (const event of ["session_start", "before_agent_start"]) subscribe(member, event, () => wrapTools(member.thread));
}

function wrapTools(thread: Thread): void {
  const wrappers = thread.active.flatMap((member) =>
    member.service ? toolWraps(member.service.definition).map((wrap) => ({ member, wrap: wrap as ToolWrap })) : [],
  );
  for (const name of new Set(wrappers.map(({ wrap }) => wrap.tool))) {
    const owner = ownerOf(thread, name);
    if (owner && wrapped.has(owner.tools.get(name) as ToolDefinition)) continue;
    wrapTool(
      name,
      owner,
      wrappers.filter(({ wrap }) => wrap.tool === name),
    );
  }
}

/** A wrap that fails takes the tool away, since it may have been a guard. */
function wrapTool(name: string, owner: Extension | undefined, wrappers: Wrapper[]): void {
  let { member } = wrappers[0] as Wrapper;
  const holder = owner ?? member;
  const install = (definition: ToolDefinition) => {
    declareTool(holder, definition);
    wrapped.add(definition);
  };
  try {
    let tool = owner ? guestTool(owner, name) : hostTool(member.thread, name);
    if (!tool) return;
    for (const wrapper of wrappers) {
      member = wrapper.member;
      const changed: ServiceTool = member.realm.run(() => wrapper.wrap.wrap(tool as ServiceTool));
      if (changed?.name !== name || typeof changed.execute !== "function") {
        throw new Error("it must give a tool with the same name and an execute function");
      }
      tool = runBy(member, changed);
    }
    const definition = toDefinition(member, tool);
    install(owner ? definition : afterHostRepairs(member.thread, definition));
  } catch (error) {
    member.report("wraps", `The wrap of tool "${name}" failed, so the tool is removed: ${messageOf(error)}`);
    const execute = () => Promise.reject(new Error(`Tool ${name} not found`));
    install({
      name,
      label: name,
      description: "",
      parameters: { type: "object" } as never,
      exposure: "hidden",
      execute,
    });
  }
}

/** A plain object, which a wrap can spread. */
function runBy({ realm }: Extension, tool: ServiceTool): ServiceTool {
  const { name, description, parameters } = tool;
  return {
    ...tool,
    ...{ name, description, parameters },
    prepareArguments: tool.prepareArguments && ((args) => realm.run(() => tool.prepareArguments?.(args))),
    execute: (args, api, context) => realm.run(() => tool.execute(args, api, context)),
  };
}

function guestTool(owner: Extension, name: string): ServiceTool {
  const own = owner.service?.definition.tools.find((tool) => tool.name === name);
  if (own) return runBy(owner, own);
  const definition = owner.tools.get(name) as ToolDefinition;
  const execute: ServiceTool["execute"] = async (args, { callId }, context) => {
    const piContext = createToolContext(owner.thread, callId);
    return fromPiResult(await definition.execute(callId, args, context?.abortSignal, () => {}, piContext));
  };
  return runBy(owner, fromPi(definition, execute));
}

function hostTool(thread: Thread, name: string): ServiceTool | undefined {
  const declaration = thread.ask<ToolDefinition | undefined>("wrappedTool", name);
  const execute: ServiceTool["execute"] = async (args, { callId }, context) =>
    fromPiResult(await thread.request<PiResult>("runWrapped", [name, callId, args], { signal: context?.abortSignal }));
  return declaration && fromPi(declaration, execute);
}

function fromPi(definition: ToolDefinition, execute: ServiceTool["execute"]): ServiceTool {
  const { exposure = "direct" } = definition;
  const reach = exposure in CALLERS ? { callers: CALLERS[exposure as keyof typeof CALLERS] } : { deferred: true };
  return { ...definition, ...reach, outputLimits: UNLIMITED, execute };
}

/** The host's own repair of arguments takes a round trip, so it comes before the wraps'. */
function afterHostRepairs(thread: Thread, definition: ToolDefinition): ToolDefinition {
  const prepareArguments = async (args: unknown) => {
    const repaired = await thread.request("prepareWrapped", [definition.name, args]);
    return definition.prepareArguments ? definition.prepareArguments(repaired) : repaired;
  };
  return { ...definition, prepareArguments: prepareArguments as never };
}
