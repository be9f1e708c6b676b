// The parts of the bundle that are evaluated on first use.

import * as native from "pier:native";
import { type Exports, SuppliedModules } from "../modules/index.ts";

const evaluated = new Map<string, Exports>();

export const supplied = new SuppliedModules(chunk);

/** `name` is a file in `lazy/`, or comes from the catalog. */
export function chunk<T = Exports>(name: string): T {
  if (!evaluated.has(name)) {
    const require = (specifier: string) => (specifier === "pier:native" ? native : supplied.get(specifier));
    evaluated.set(name, native.loadChunk(name)(require));
  }
  return evaluated.get(name) as T;
}
