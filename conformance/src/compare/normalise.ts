// Removes what differs between any two runs: ids, times, and the hosts' own wording.

import type { Json, JsonObject, Recording } from "../cell/protocol.ts";
import { facetsOf, spied } from "./facets.ts";
import { isObject, stringsIn } from "./json.ts";
import type { Wording } from "./wording.ts";

const UUID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g;
/** An entry's id, or the start of a UUID. */
const SHORT_ID = /(?<![\da-z])[\da-f]{8}(-[\da-f]{1,4}\b)*(?![\da-z])/g;
const VARYING: [RegExp, string][] = [
  [/\b20\d\d-\d\d-\d\d(T[\d:._-]+Z)?/g, "«date»"],
  [/\b\d\d?:\d\d:\d\d\b/g, "«clock»"],
  [/\b[12]\d{12}\b/g, "«time»"],
  [/\b\d+(\.\d+)? ?ms\b/g, "«duration»"],
  [/(?<=\bpid\W{1,3})\d+/gi, "«pid»"],
];

export function normalise(recording: Recording, wording: Wording): JsonObject {
  const entries = entryNames(recording);
  const known = new Map<string, string | undefined>();

  function text(raw: string): string | undefined {
    if (!known.has(raw)) {
      const named = wording
        .erase(raw)
        ?.replace(UUID, "«uuid»")
        .replace(SHORT_ID, (id) => entries.get(id) ?? "«id»");
      known.set(raw, named && VARYING.reduce((text, [pattern, name]) => text.replace(pattern, name), named));
    }
    return known.get(raw);
  }

  function visit(value: Json | undefined, key = ""): Json | undefined {
    if (typeof value === "string") return text(value);
    if (typeof value === "number") return number(value, key);
    if (Array.isArray(value)) {
      const items = value.map((item) => visit(item)).filter((item) => item !== undefined);
      return items.length === 0 && value.length > 0 ? undefined : items;
    }
    if (!isObject(value)) return value;
    // Files may have names that differ only in their ids.
    const groups = Map.groupBy(Object.keys(value), (key) => (text(key) ?? key).replace(/[\da-f]{64}/g, "«hash»"));
    const members = Array.from(groups, ([name, keys]) => {
      const alike = keys.map((key) => visit(value[key], key));
      return [name, alike.length === 1 ? alike[0] : alike.map((one) => JSON.stringify(one)).sort()];
    });
    return Object.fromEntries(members.filter(([, member]) => member !== undefined));
  }

  const facets = facetsOf(recording);
  // A host that asks for a summary lays out the whole request in its own way. Its prompt has no sections.
  for (const [index, prompt] of facets.prompt.entries()) {
    const given = stringsIn(prompt).join("\n");
    if (wording.erase(given) === given || given.includes("<cwd>") || [facets.tools[index]].flat().length > 0) continue;
    facets.prompt[index] = facets.messages[index] = ["«summary request»"];
  }
  return visit(facets) as JsonObject;
}

function number(value: number, key: string): Json {
  if (/duration|elapsed|wall_time/i.test(key)) return "«duration»";
  if (/^pid$|Pid$/.test(key)) return "«pid»";
  return value > 1e12 && value < 3e12 ? "«time»" : value;
}

/** Names each entry by its place among those of its type, so that references to entries are still compared. */
function entryNames(recording: Recording): Map<string, string> {
  const entries = spied(recording, "state").flatMap((state) => ((state as JsonObject).entries ?? []) as JsonObject[]);
  const names = new Map<string, string>();
  for (const [type, ofType] of Map.groupBy(entries, ({ type }) => type)) {
    for (const [index, id] of [...new Set(ofType.map(({ id }) => `${id}`))].entries())
      names.set(id, `«${type} ${index + 1}»`);
  }
  return names;
}
