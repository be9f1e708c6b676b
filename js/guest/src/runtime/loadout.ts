// What extensions see of all the thread's tools, and how one tool calls another.

import type {
  ExtensionToolContext,
  ToolDefinition,
  ToolExposure,
  ToolInfo,
  ToolLoadout,
} from "@earendil-works/pi-coding-agent";
import { createContext } from "./context.ts";
import type { Thread } from "./thread.ts";
import { ownerOf } from "./tools.ts";

interface HostTool {
  tool: Pick<ToolDefinition, "name" | "description" | "parameters">;
  guidelines: string[];
  exposure: ToolExposure;
}

/** The host's tools, with all that their definitions say where they are this guest's. */
function describe(thread: Thread, list: "tools" | "callableTools"): ToolInfo[] {
  return thread.ask<HostTool[]>(list).map(({ tool, guidelines, exposure }) => {
    const owner = ownerOf(thread, tool.name);
    const definition = owner?.tools.get(tool.name);
    if (!owner || !definition) {
      const path = `builtin:${tool.name}`;
      const sourceInfo = { path, source: "builtin", scope: "temporary", origin: "top-level" } as const;
      return { ...tool, promptGuidelines: guidelines, exposure, sourceInfo };
    }
    const { parameters, outputSchema, promptGuidelines, namespace, annotations, reachesTools } = definition;
    const details = { parameters, outputSchema, promptGuidelines, namespace, annotations, reachesTools };
    return { ...tool, ...details, exposure: definition.exposure ?? "direct", sourceInfo: owner.sourceInfo };
  });
}

export function allTools(thread: Thread): ToolInfo[] {
  return describe(thread, "tools");
}

export function createToolContext(thread: Thread, parentId: string): ExtensionToolContext {
  let calls = 0;
  const executeTool: ExtensionToolContext["executeTool"] = async (name, args, { signal, onUpdate } = {}) => {
    const toolCall = {
      type: "toolCall",
      id: `${parentId}/${++calls}`,
      name,
      arguments: (args ?? {}) as never,
    } as const;
    const options = { signal, onProgress: (partial: unknown) => onUpdate?.(partial as never) };
    const failure = (error: Error) => ({
      content: [{ type: "text", text: error.message }],
      details: {},
      isError: true,
    });
    const result = await thread
      .request<{ isError?: boolean }>("callTool", [toolCall, parentId], options)
      .catch(failure);
    return { toolCall, result: result as never, isError: result.isError === true };
  };
  const tools = () =>
    describe(thread, "callableTools").map((tool) => ({
      ...tool,
      label: tool.name,
      execute: async (_id: string, args: unknown, signal?: AbortSignal) =>
        (await executeTool(tool.name, args, { signal })).result,
    }));
  const context = Object.assign(createContext(thread), { executeTool });
  return Object.defineProperty(context, "tools", { get: tools }) as ExtensionToolContext;
}

export function prepareLoadout(thread: Thread) {
  const changes = askActiveTools(thread, "prepare_loadout", (tool, loadout) => tool.prepareLoadout?.(loadout));
  return {
    descriptions: Object.assign({}, ...changes.map(({ descriptions }) => descriptions)),
    hiddenDeclarations: changes.flatMap(({ hiddenDeclarations }) => hiddenDeclarations ?? []),
  };
}

export function directCallError(thread: Thread, name: string): string | undefined {
  return askActiveTools(thread, "direct_call_error", (tool, loadout) => tool.directCallError?.(name, loadout))[0];
}

function askActiveTools<T>(
  thread: Thread,
  activity: string,
  ask: (tool: ToolDefinition, loadout: ToolLoadout) => T | undefined,
): T[] {
  const registered = new Map(allTools(thread).map((tool) => [tool.name, tool]));
  const active = thread.ask<string[]>("activeTools");
  const loadout: ToolLoadout = {
    declared: active.map((name) => registered.get(name)) as never,
    callable: describe(thread, "callableTools") as never,
    registered: [...registered.values()] as never,
    getExposure: (name) => registered.get(name)?.exposure ?? "direct",
    getNamespace: (name) => registered.get(name)?.namespace,
    getPromptGuidelines: (name) => registered.get(name)?.promptGuidelines ?? [],
  };
  return active.flatMap((name) => {
    const owner = ownerOf(thread, name);
    try {
      return owner?.realm.run(() => ask(owner.tools.get(name) as ToolDefinition, loadout)) ?? [];
    } catch (error) {
      owner?.report(activity, error);
      return [];
    }
  });
}
