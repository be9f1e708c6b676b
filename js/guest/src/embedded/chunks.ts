// The parts of the bundle that are evaluated on first use.

import * as native from "pier:native";
import { type Exports, SuppliedModules } from "../modules/index.ts";
import { unsupported } from "../runtime/errors.ts";
import { builtin } from "./builtins.ts";
import * as kernel from "./kernel.ts";
import { currentRealm } from "./realm.ts";

const evaluated = new Map<string, Exports>();
const deferred = new Map<string, Exports>();

export const supplied = new SuppliedModules(chunk, () => currentRealm().serving ?? currentRealm().thread);

export function chunk<T = Exports>(name: string): T {
  if (!evaluated.has(name)) evaluated.set(name, native.loadChunk(name)(requireInChunk));
  return evaluated.get(name) as T;
}

function requireInChunk(specifier: string): unknown {
  if (specifier === "pier:native") return native;
  if (specifier === "pier:kernel") return kernel;
  if (specifier.startsWith("pier:embedded.")) return defer(specifier, () => chunk(specifier.slice("pier:".length)));
  if (specifier.startsWith("pier:native/"))
    return defer(specifier, () => native.group(specifier.slice("pier:native/".length)));
  return builtin(specifier) ?? supplied.get(specifier) ?? defer(specifier, () => refuse(specifier));
}

function refuse(specifier: string): never {
  throw unsupported(`${specifier} on the embedded engine`);
}

/** An object that calls `load` when a property is first read, and keeps each property that it has given. */
function defer(specifier: string, load: () => Exports): Exports {
  let exports: Exports | undefined;
  const get = (_: object, name: string, receiver: object) => {
    if (name === "__esModule") return undefined;
    exports ??= load();
    const value = exports[name];
    Object.defineProperty(receiver, name, { value });
    return value;
  };
  if (!deferred.has(specifier)) deferred.set(specifier, Object.create(new Proxy({}, { get })));
  return deferred.get(specifier) as Exports;
}
