// Makes up a tool's arguments from its JSON Schema.

import { type Json, type JsonObject, MODEL_URL } from "../cell/protocol.ts";

export interface Schema {
  type?: string | string[];
  const?: Json;
  enum?: Json[];
  default?: Json;
  anyOf?: Schema[];
  oneOf?: Schema[];
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  minItems?: number;
  minimum?: number;
  minLength?: number;
}

const MOST_CHOICES = 8;

/** Every address is the scripted model's, and every path is in the project. */
const TEXTS: [RegExp, string][] = [
  [/ur[li]s?$|link|endpoint/i, `${MODEL_URL}/page`],
  [/host|domain|server/i, "127.0.0.1"],
  [/cwd|dir|folder/i, "src"],
  [/path|file/i, "README.md"],
  [/command|cmd|script/i, "echo sample"],
];

/** Texts to use instead of made-up ones, by the name of a property or a flag. */
export type Samples = Record<string, string>;

export function sampleText(name: string, samples?: Samples): string {
  return samples?.[name] ?? TEXTS.find(([pattern]) => pattern.test(name))?.[1] ?? "sample";
}

/** The required arguments alone, all of them, all with each value of the first choice, and none. */
export function argumentSets(schema: Schema, samples?: Samples): Json[] {
  const [least = {}, most = {}] = [false, true].map((withOptional) => sample(schema, "", { withOptional, samples }));
  const [name = "", choices = []] =
    Object.entries(schema.properties ?? {})
      .map(([name, property]) => [name, choicesOf(property)] as const)
      .find(([, choices]) => choices.length > 1) ?? [];
  const varied = choices.slice(0, MOST_CHOICES).map((choice) => ({ ...(most as JsonObject), [name]: choice }));
  return [...new Map([least, most, ...varied, {}].map((set) => [JSON.stringify(set), set])).values()];
}

function choicesOf(schema: Schema): Json[] {
  if (schema.const !== undefined) return [schema.const];
  return schema.enum ?? (schema.anyOf ?? schema.oneOf ?? []).flatMap(choicesOf);
}

function sample(schema: Schema, name: string, how: { withOptional: boolean; samples?: Samples }): Json {
  const given = schema.default ?? choicesOf(schema)[0];
  if (given !== undefined) return given;
  const branch = (schema.anyOf ?? schema.oneOf)?.[0];
  if (branch && !schema.properties) return sample(branch, name, how);
  switch ([schema.type].flat()[0]) {
    case "object": {
      const wanted = Object.entries(schema.properties ?? {}).filter(
        ([key]) => how.withOptional || schema.required?.includes(key),
      );
      return Object.fromEntries(wanted.map(([key, property]) => [key, sample(property, key, how)]));
    }
    case "array":
      return Array.from({ length: schema.minItems || 1 }, () => sample(schema.items ?? {}, name, how));
    case "integer":
    case "number":
      // One millisecond would make a race of whatever it limits.
      return Math.max(schema.minimum ?? 1, /timeout/i.test(name) ? 5000 : 1);
    case "boolean":
      return false;
    case "null":
      return null;
    default:
      return sampleText(name, how.samples).padEnd(schema.minLength ?? 0, "x");
  }
}
