import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import { check } from "./check.ts";

/** Any [Standard Schema](https://standardschema.dev) validator. */
// biome-ignore lint/suspicious/noExplicitAny: a tool whose schema is not inferred must still take its input
export type Schema<Output = any> = StandardSchemaV1<unknown, Output>;

export type InferOutput<S extends Schema> = StandardSchemaV1.InferOutput<S>;

const ANY_OBJECT = { type: "object", additionalProperties: true };

const described = new WeakMap<Schema, Promise<object>>();

/** @internal */
export function checkSchema(name: string, schema: Schema): void {
  check(typeof schema?.["~standard"]?.validate === "function", `${name} must be a Standard Schema validator`);
}

/** @internal The validator's output. The error lists each path with its problem. */
export async function validate(schema: Schema, value: unknown): Promise<unknown> {
  const result = await schema["~standard"].validate(value);
  if (!result.issues) return result.value;
  const line = ({ path = [], message }: StandardSchemaV1.Issue) => {
    const names = Array.from(path, (step) => String(typeof step === "object" ? step.key : step));
    return `- ${names.join(".") || "(root)"}: ${message}`;
  };
  throw new Error(result.issues.map(line).join("\n"));
}

/** @internal The JSON Schema that the model is shown. A validator that has none takes any object. */
export function describe(schema: Schema): Promise<object> {
  const known = described.get(schema) ?? exported(schema).catch(() => ANY_OBJECT);
  described.set(schema, known);
  return known;
}

async function exported(schema: Schema): Promise<object> {
  const { jsonSchema, vendor } = schema["~standard"] as Partial<StandardJSONSchemaV1.Props>;
  if (jsonSchema) return jsonSchema.input({ target: "draft-07", libraryOptions: { unrepresentable: "any" } });
  for (const name of ["toJSONSchema", "toJsonSchema"]) {
    const method: unknown = Reflect.get(schema, name);
    if (typeof method === "function") return method.call(schema);
  }
  if (vendor !== "zod") return ANY_OBJECT;
  // The program's own packages describe Zod Mini and the older Zods. A bundler must not look for them.
  const [core, converter] = ["zod/v4/core", "zod-to-json-schema"] as [string, string];
  if (!("_zod" in schema)) return (await import(converter)).zodToJsonSchema(schema, { $refStrategy: "none" });
  return (await import(core)).toJSONSchema(schema, { target: "draft-7", io: "input", unrepresentable: "any" });
}
