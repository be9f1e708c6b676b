// GitHub's published description of its REST API: which operation a request is, and whether it is well formed.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type { Ajv, ValidateFunction } from "ajv";
import { type Json, violation } from "../stand-in/server.ts";

export interface Operation {
  id: string;
  method: string;
  pattern: RegExp;
  spec: Json;
}

const require = createRequire(import.meta.url);
const file = require.resolve("@octokit/openapi/generated/api.github.com.json");
const description = JSON.parse(readFileSync(file, "utf8"));
const validators = new Map<Json, ValidateFunction>();
let ajv: Ajv | undefined;

/** The most literal paths come first, so that `issues/comments` is not taken for an issue's number. */
export function operations(ids: string[]): Operation[] {
  const found: (Operation & { holes: number })[] = [];
  for (const [path, methods] of Object.entries<Json>(description.paths)) {
    for (const [method, spec] of Object.entries<Json>(methods)) {
      if (!ids.includes(spec.operationId)) continue;
      const isLong = (name: string) => parameters(spec).some((it) => it.name === name && it["x-multi-segment"]);
      const hole = (_: string, name: string) => `(?<${name}>${isLong(name) ? "." : "[^/]"}+)`;
      const pattern = new RegExp(`^${path.replaceAll(".", "\\.").replace(/\{(\w+)\}/g, hole)}$`);
      found.push({ id: spec.operationId, method: method.toUpperCase(), pattern, spec, holes: path.split("{").length });
    }
  }
  const unknown = ids.filter((id) => !found.some((it) => it.id === id));
  if (unknown.length > 0) throw new Error(`GitHub has no operation ${unknown}`);
  return found.sort((a, b) => a.holes - b.holes);
}

/** What is wrong with a request. GitHub ignores names that it does not know; here they are mistakes. */
export function problems({ spec }: Operation, path: Json, query: Json, body: Json): string[] {
  const found: string[] = [];
  for (const [place, given] of Object.entries({ path, query })) {
    const declared = parameters(spec).filter((it) => it.in === place);
    for (const { name, required } of declared) if (required && !(name in given)) found.push(`${name} is missing`);
    for (const [name, text] of Object.entries<string>(given)) {
      const schema = resolve(declared.find((it) => it.name === name)?.schema);
      const value = schema?.type === "integer" && /^\d+$/.test(text) ? Number(text) : text;
      found.push(...(schema ? mismatches(name, schema, value) : [`${name} is not a parameter`]));
    }
  }
  const schema = spec.requestBody?.content["application/json"].schema;
  if (body === undefined) return spec.requestBody?.required ? [...found, "the body is missing"] : found;
  return [...found, ...(schema ? mismatches("body", schema, body) : ["it takes no body"])];
}

/** A reply with every field that the operation promises. One that it does not describe is a violation. */
export function completeReply({ id, spec }: Operation, status: number, value: Json): Json {
  const schema = resolve(spec.responses[status])?.content?.["application/json"]?.schema;
  if (!schema) violation(`${id} has no reply with status ${status}`);
  return complete(schema ?? {}, value, id);
}

export function completeAs(name: string, value: Json): Json {
  return complete(description.components.schemas[name], value, name);
}

function complete(reference: Json, value: Json, at: string): Json {
  const schema = flatten(reference);
  if (value === null || (value === undefined && schema.nullable)) return null;
  if (schema.type === "array") return (value ?? []).map((item: Json) => complete(schema.items, item, at));
  if (!schema.properties) {
    const blanks: Json = { string: "", integer: 0, number: 0, boolean: false, object: {} };
    return value ?? schema.enum?.[0] ?? blanks[schema.type] ?? null;
  }
  const given = Object.keys(value ?? {}).filter((name) => value[name] !== undefined);
  const field = (name: string) => {
    const inner = schema.properties[name];
    if (!inner && !schema.additionalProperties) violation(`the stand-in made up ${at}.${name}`);
    return [name, inner ? complete(inner, value?.[name], `${at}.${name}`) : value?.[name]];
  };
  return Object.fromEntries([...new Set([...given, ...(schema.required ?? [])])].map(field));
}

/** Joins the parts of an `allOf`, and takes the first of any alternatives. */
function flatten(reference: Json): Json {
  const { allOf, anyOf, oneOf, ...own } = resolve(reference);
  const parts: Json[] = (allOf ?? (anyOf ?? oneOf)?.slice(0, 1) ?? []).map(flatten);
  const join = (all: Json, part: Json) => ({
    ...part,
    ...all,
    properties: (all.properties ?? part.properties) && { ...part.properties, ...all.properties },
    required: [...(all.required ?? []), ...(part.required ?? [])],
  });
  return parts.reduce(join, own);
}

function mismatches(name: string, schema: Json, value: Json): string[] {
  ajv ??= new (require("ajv").Ajv)({
    strict: false,
    validateSchema: false,
    validateFormats: false,
    meta: false,
  }) as Ajv;
  const validate = validators.get(schema) ?? ajv.compile(closed(schema));
  validators.set(schema, validate);
  if (validate(value)) return [];
  return (validate.errors ?? []).map((it) => `${name}${it.instancePath} ${it.message} ${JSON.stringify(it.params)}`);
}

/** The schema without references, and with no room for fields that it does not name. */
function closed(reference: Json): Json {
  if (Array.isArray(reference)) return reference.map(closed);
  if (typeof reference !== "object" || reference === null) return reference;
  const schema = Object.fromEntries(Object.entries(resolve(reference)).map(([key, it]) => [key, closed(it)]));
  // Ajv takes OpenAPI's `nullable` only beside a `type`.
  const { nullable, ...rest } = schema;
  if (nullable === true && !schema.type) return { anyOf: [{ type: "null" }, rest] };
  return schema.type === "object" && schema.properties ? { additionalProperties: false, ...schema } : schema;
}

function parameters(spec: Json): Json[] {
  return (spec.parameters ?? []).map(resolve);
}

function resolve(node: Json): Json {
  const path: string[] | undefined = node?.$ref?.split("/").slice(1);
  return path ? resolve(path.reduce((at, name) => at[name], description)) : node;
}
