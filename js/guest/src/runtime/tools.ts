import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import { messageOf } from "./errors.ts";
import type { Extension } from "./extension.ts";
import { isObject } from "./json.ts";
import { createToolContext } from "./loadout.ts";
import { type Call, encode } from "./peer.ts";
import type { Thread } from "./thread.ts";
import { wholeTokens } from "./usage.ts";

export interface ToolRequest {
  name: string;
  toolCallId: string;
  input: unknown;
}

/** The most that any provider allows. Some allow less. */
const TOOL_NAME = /^[\w.:-]{1,128}$/;

export function registerTool(extension: Extension, tool: ToolDefinition): void {
  if (extension.state === "active" && extension.origin.reserved.includes(tool?.name))
    throw new Error(toolConflict(extension, tool.name));
  declareTool(extension, tool);
}

/** As `registerTool`, for any name. */
export function declareTool(extension: Extension, tool: ToolDefinition): void {
  checkDefinition(tool);
  const { name } = tool;
  const declaration = {
    extension: extension.file,
    name,
    description: String(tool.description ?? ""),
    parameters: tool.parameters,
    promptSnippet: tool.promptSnippet?.replace(/\s+/g, " ").trim() || undefined,
    promptGuidelines: tool.promptGuidelines?.map(String) ?? [],
    sequential: tool.executionMode === "sequential",
    replay: (tool as { replay?: unknown }).replay === "safe" ? "safe" : "unsafe",
    preparesArguments: typeof tool.prepareArguments === "function",
    mindsLoadout: Boolean(tool.prepareLoadout ?? tool.directCallError),
    exposure: tool.exposure ?? "direct",
    defaultActive: tool.defaultActive !== false,
  };
  extension.tools.set(name, tool);
  // After loading, Pi lets two extensions use one name, and the first one's tool stands.
  extension.publish(() => ownerOf(extension.thread, name) === extension && extension.thread.tell("tool", declaration));
}

function checkDefinition(tool: ToolDefinition): void {
  if (typeof tool?.name !== "string" || !TOOL_NAME.test(tool.name)) {
    const name = JSON.stringify(tool?.name);
    throw new Error(`No provider accepts the tool name ${name}: use 1 to 64 letters, digits, "_" and "-"`);
  }
  const refuse = (reason: string) => new Error(`Tool "${tool.name}" ${reason}`);
  const schema: unknown = tool.parameters;
  if (!isObject(schema) || ![schema.type ?? "object"].flat().includes("object")) {
    throw refuse("needs an object schema as its parameters, such as Type.Object({})");
  }
  try {
    encode(schema);
  } catch (error) {
    throw refuse(`has parameters that cannot be sent. ${messageOf(error)}`);
  }
  if (typeof tool.execute !== "function") throw refuse("has no execute function");
}

/** Why `extension` cannot have a tool of this name. */
export function toolConflict(extension: Extension, name: string): string | undefined {
  if (extension.origin.reserved.includes(name)) return `Tool "${name}" conflicts with a built-in tool`;
  const owner = extension.thread.info.lastToolWins ? undefined : ownerOf(extension.thread, name);
  return owner && owner !== extension ? `Tool "${name}" conflicts with ${owner.file}` : undefined;
}

export function ownerOf(thread: Thread, name: string): Extension | undefined {
  return thread.active[thread.info.lastToolWins ? "findLast" : "find"]((extension) => extension.tools.has(name));
}

function find(thread: Thread, name: string): [Extension, ToolDefinition] {
  const owner = ownerOf(thread, name);
  if (!owner) throw new Error(`Tool ${name} not found`);
  return [owner, owner.tools.get(name) as ToolDefinition];
}

export function prepareArguments(thread: Thread, { name, input }: ToolRequest): unknown {
  const [owner, tool] = find(thread, name);
  return owner.realm.run(() => (tool.prepareArguments ? tool.prepareArguments(input) : input));
}

export async function runTool(thread: Thread, { name, toolCallId, input }: ToolRequest, call: Call): Promise<unknown> {
  const [owner, tool] = find(thread, name);
  call.onCancel((reason) => reason === "stopped" && thread.abortRunSignal());
  const onUpdate = (partial: unknown) => {
    try {
      call.progress(toOutput(name, partial));
    } catch (error) {
      owner.report("onUpdate", error);
    }
  };
  const context = createToolContext(thread, toolCallId);
  const signal = call.signalFor(owner.realm);
  return toOutput(name, await owner.realm.run(() => tool.execute(toolCallId, input, signal, onUpdate, context)));
}

/** The fields of a result that the host reads. It checks the content. */
export function toOutput(name: string, given: unknown) {
  if (given === undefined || given === null) {
    throw new TypeError(`Tool "${name}" must give an object such as { content: [{ type: "text", text }] }`);
  }
  // As in Pi, any other value is a result with no content.
  const result = isObject(given) ? given : {};
  return {
    content: result.content ?? [],
    details: result.details,
    structuredContent: result.structuredContent,
    usage: wholeTokens(result.usage),
    isError: Boolean(result.isError),
    terminate: result.terminate === true,
  };
}
