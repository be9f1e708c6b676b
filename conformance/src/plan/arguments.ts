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

export function sampleText(name: string): string {
  return TEXTS.find(([pattern]) => pattern.test(name))?.[1] ?? "sample";
}

/** The required arguments alone, all of them, all with each value of the first choice, and none. */
export function argumentSets(schema: Schema): Json[] {
  const [least, most] = [sample(schema, "", false), sample(schema, "", true)];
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

function sample(schema: Schema, name: string, withOptional: boolean): Json {
  const given = schema.default ?? choicesOf(schema)[0];
  if (given !== undefined) return given;
  const branch = (schema.anyOf ?? schema.oneOf)?.[0];
  if (branch && !schema.properties) return sample(branch, name, withOptional);
  switch ([schema.type].flat()[0]) {
    case "object": {
      const wanted = Object.entries(schema.properties ?? {}).filter(
        ([key]) => withOptional || schema.required?.includes(key),
      );
      return Object.fromEntries(wanted.map(([key, property]) => [key, sample(property, key, withOptional)]));
    }
    case "array":
      return Array.from({ length: schema.minItems || 1 }, () => sample(schema.items ?? {}, name, withOptional));
    case "integer":
    case "number":
      // One millisecond would make a race of whatever it limits.
      return Math.max(schema.minimum ?? 1, /timeout/i.test(name) ? 5000 : 1);
    case "boolean":
      return false;
    case "null":
      return null;
    default:
      return sampleText(name).padEnd(schema.minLength ?? 0, "x");
  }
}
