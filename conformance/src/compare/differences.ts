// Where two JSON values differ.

import { isDeepStrictEqual } from "node:util";
import { diffArrays } from "diff";
import type { Json, JsonObject } from "../cell/protocol.ts";
import { isObject } from "./json.ts";
import { literally } from "./wording.ts";

export interface Difference {
  /** Such as `events[12:tool_call].input.path`, with Pi's indexes. `+` marks an item that only Pier has. */
  path: string;
  pi?: Json;
  pier?: Json;
}

export function differences(pi: Json | undefined, pier: Json | undefined, path = ""): Difference[] {
  if (isDeepStrictEqual(pi, pier)) return [];
  if (Array.isArray(pi) && Array.isArray(pier)) return listDifferences(pi, pier, path);
  if (!isObject(pi) || !isObject(pier)) return [{ path, pi, pier }];
  return Object.keys({ ...pi, ...pier }).flatMap((key) =>
    differences(pi[key], pier[key], path ? `${path}.${key}` : key),
  );
}

/** Lines the items up by kind, so that a missing one is a single difference. */
function listDifferences(pi: Json[], pier: Json[], path: string): Difference[] {
  const found: Difference[] = [];
  const at = (index: string | number, item?: Json) =>
    `${path}[${[index, kindOf(item)].filter((part) => part !== "").join(":")}]`;
  const signature = (item: Json) => (typeof item === "string" && pi.length !== pier.length ? item : kindOf(item));
  let [left, right] = [0, 0];
  for (const { added, removed, count } of diffArrays(pi.map(signature), pier.map(signature))) {
    for (let step = 0; step < count; step++) {
      const [mine, theirs] = [added ? undefined : pi[left], removed ? undefined : pier[right]];
      found.push(...differences(mine, theirs, added ? at(`+${left}`, theirs) : at(left, mine)));
      if (!added) left++;
      if (!removed) right++;
    }
  }
  return found;
}

function kindOf(item: Json | undefined): string {
  if (!isObject(item)) return "";
  if (isObject(item.function)) return kindOf(item.function);
  // Only what has a description is known by its name. Other names may be random.
  const isDeclared = "description" in item || "parameters" in item;
  return String(item.type ?? item.role ?? (isDeclared ? item.name : ""));
}

/** The differences that remain once a second run of Pi has shown what is left to chance. */
export function beyondChance(pi: JsonObject, ...others: [piAgain: JsonObject, pier: JsonObject]): Difference[] {
  const [piAgain, pier] = withFilesNamedAs(pi, ...others);
  const chance = new Map(differences(pi, piAgain).map((difference) => [difference.path, difference.pier]));
  return differences(pi, pier).filter(
    ({ path, pi, pier }) => !chance.has(path) || !isAlike(pi, chance.get(path), pier),
  );
}

/** A file that has another name in each run, say that of the time, gets the name that it has in Pi's first. */
function withFilesNamedAs(pi: JsonObject, piAgain: JsonObject, pier: JsonObject): [JsonObject, JsonObject] {
  const [first, second, third] = [pi, piAgain, pier].map(({ files }) => ({ ...(files as JsonObject) })) as [
    JsonObject,
    JsonObject,
    JsonObject,
  ];
  const onlyIn = (files: JsonObject, others: JsonObject) =>
    Object.keys(files)
      .filter((name) => !(name in others))
      .sort();
  const [again, candidates] = [onlyIn(second, first), onlyIn(third, first)];
  for (const [index, name] of onlyIn(first, second).entries()) {
    const [other, candidate] = [again[index], candidates[index]];
    if (other === undefined || candidate === undefined || !isAlike(name, other, candidate)) continue;
    [second[name], third[name]] = [second[other], third[candidate]];
    delete second[other];
    delete third[candidate];
  }
  return [
    { ...piAgain, files: second },
    { ...pier, files: third },
  ];
}

/** Whether `candidate` differs from two samples only as they differ from each other. */
function isAlike(one: Json | undefined, other: Json | undefined, candidate: Json | undefined): boolean {
  if (isDeepStrictEqual(other, candidate)) return true;
  if (typeof one === "number" && typeof other === "number") return typeof candidate === "number";
  if (typeof one !== "string" || typeof other !== "string" || typeof candidate !== "string") return false;
  const words = (text: string) => text.match(/[\w.]+|./gs) ?? [];
  const parts = diffArrays(words(one), words(other));
  const pattern = parts.map(({ added, removed, value }) => (added || removed ? "\0" : literally(value.join(""))));
  return new RegExp(`^${pattern.join("").replace(/\0+/g, ".*")}$`).test(candidate);
}
