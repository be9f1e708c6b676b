import { deserialize, serialize } from "@ungap/structured-clone";

export function structuredClone(value) {
  try {
    return deserialize(serialize(value));
  } catch (error) {
    throw error?.message?.startsWith("unable to serialize") ? new DOMException(error.message, "DataCloneError") : error;
  }
}
