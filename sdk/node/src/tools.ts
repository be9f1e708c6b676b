import { check, isRecord } from "./check.ts";
import { checkSchema, describe, type InferOutput, type Schema, validate } from "./schema.ts";
import { isToolContent, toolContent } from "./tool-content.ts";

const RESERVED = ["read", "write", "edit", "bash", "grep", "glob", "ls", "submitResult", "fileChange"];

export interface ToolContext {
  /** The provider's id for the call. */
  id: string;
  /** Aborts when the run is stopped. */
  signal: AbortSignal;
}

export interface ToolDefinition<S extends Schema = Schema> {
  description: string;
  schema: S;
  /** The model reads a string as it is, `toolContent` as its parts, and any other value as JSON. It also reads an error. */
  execute(input: InferOutput<S>, context: ToolContext): unknown;
}

/** @internal */
export function checkedTools(tools: Record<string, ToolDefinition> = {}): Map<string, ToolDefinition> {
  check(isRecord(tools), "tools must be an object of tools by name");
  for (const [name, tool] of Object.entries(tools)) {
    check(
      /^[\w-]{1,64}$/.test(name),
      `the tool name ${JSON.stringify(name)} is not 1 to 64 letters, digits, "_" and "-"`,
    );
    check(!RESERVED.includes(name), `the tool name "${name}" is reserved`);
    check(typeof tool?.execute === "function", `tools.${name}.execute must be a function`);
    check(typeof tool.description === "string", `tools.${name}.description must be a string`);
    checkSchema(`tools.${name}.schema`, tool.schema);
  }
  return new Map(Object.entries(tools));
}

/** @internal */
export function declareTools(tools: Map<string, ToolDefinition>): Promise<object[]> {
  return Promise.all(
    [...tools].map(async ([name, { description, schema }]) => ({ name, description, schema: await describe(schema) })),
  );
}

/** @internal */
export async function runTool(tool: ToolDefinition, input: unknown, context: ToolContext): Promise<unknown> {
  const valid = await validate(tool.schema, input).catch((error: Error) => {
    throw new Error(`The input is invalid:\n${error.message}`);
  });
  return tool.execute(valid, context);
}

/** @internal What a tool gave, as the child takes it. */
export function describeResult(value: unknown): object {
  if (!isToolContent(value)) return { value: value ?? null };
  const { content } = toolContent(value.content);
  return { content: content.map((part) => (part.type === "text" ? part : { ...part, mimeType: part.mediaType })) };
}
