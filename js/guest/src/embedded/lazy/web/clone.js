import { deserialize, serialize } from "@ungap/structured-clone";

export function structuredClone(value) {
  return deserialize(serialize(value));
}
