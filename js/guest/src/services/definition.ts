// Checking what a factory returned, and that its names are free.

import type { Extension } from "../runtime/extension.ts";
import { isObject } from "../runtime/json.ts";
import { ownerOf } from "../runtime/tools.ts";
import type { ServicePlugin } from "./types.ts";

export type Definition = Required<ServicePlugin>;

const SECTION_KEY = /^[a-z][a-z0-9_-]*$/;
const CORE_SECTIONS = ["preamble", "agents_md", "instructions"];
const HOOKED_TASKS = ["pi.generation", "pi.tool", "pi.compaction"];

export function readDefinition(returned: unknown): Definition {
  if (!isObject(returned) || typeof returned.name !== "string" || !returned.name.trim()) {
    throw new Error("Its factory must return an object with a name, such as { name, tools }");
  }
  const list = (field: string, faultOf: (item: Record<string, unknown>) => string | false) => {
    const items = returned[field] ?? [];
    if (!Array.isArray(items)) throw new Error(`Its ${field} must be an array`);
    items.forEach((item, index) => {
      const fault = isObject(item) ? faultOf(item) : "is not an object";
      if (fault) throw new Error(`Its ${field}[${index}] ${fault}`);
    });
    return [...items];
  };
  list("tasks", () => "cannot run: Pier does not support pi-durable tasks");
  const definition: Definition = {
    name: returned.name,
    // The rest of a tool is checked when it is registered.
    tools: list("tools", ({ execute }) => typeof execute !== "function" && "has no execute function"),
    sections: list("sections", ({ key, render }) => {
      if (typeof key === "string" && SECTION_KEY.test(key))
        return typeof render !== "function" && "has no render function";
      return `has the key ${JSON.stringify(key)}: use lowercase letters, digits, "-" and "_", starting with a letter`;
    }),
    hooks: list("hooks", ({ task, handlers }) => {
      if (HOOKED_TASKS.includes(task as string)) return !isObject(handlers) && "has no handlers object";
      return `is for the task ${JSON.stringify(task)}: Pier has only ${HOOKED_TASKS.join(", ")}`;
    }),
    wraps: list("wraps", ({ tool, section, wrap }) => {
      if ((typeof tool === "string") === (typeof section === "string")) return "must name either a tool or a section";
      return typeof wrap !== "function" && "has no wrap function";
    }),
  };
  refuseRepeats(
    "Tool",
    definition.tools.map(({ name }) => name),
  );
  refuseRepeats(
    "Section",
    definition.sections.map(({ key }) => key),
  );
  return definition;
}

function refuseRepeats(kind: string, names: string[]): void {
  const seen = new Set<string>();
  for (const name of names) {
    if (seen.has(name)) throw new Error(`${kind} "${name}" is defined twice`);
    seen.add(name);
  }
}

/** Plugins and tools share one set of names. */
export function refuseCollisions({ thread, origin }: Extension, { name, tools, sections }: Definition): void {
  const others = thread.active.flatMap(({ file, service }) => (service ? { file, ...service.definition } : []));
  const builtIn = [...origin.reserved, ...(origin.reservedForServices ?? [])];
  const refuse = (what: string, holder: string | false | undefined) => {
    if (holder) throw new Error(`${what} conflicts with ${holder}`);
  };
  const holderOf = (wanted: string) =>
    builtIn.includes(wanted)
      ? "a built-in tool or plugin"
      : (ownerOf(thread, wanted) ?? others.find((other) => other.name === wanted))?.file;
  refuse(`The name "${name}"`, holderOf(name));
  for (const tool of tools) refuse(`Tool "${tool.name}"`, holderOf(tool.name));
  for (const { key } of sections) {
    const other = others.find((other) => other.sections.some((section) => section.key === key));
    refuse(`Section "${key}"`, CORE_SECTIONS.includes(key) ? "a core section" : other?.file);
  }
}
