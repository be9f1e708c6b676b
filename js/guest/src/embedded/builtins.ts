// Node's built-in modules. Importing one evaluates nothing: a member's chunk is evaluated when the member is first read.

import { type Builtin, modules } from "pier:provided";
import type { Exports } from "../modules/index.ts";
import { unsupported } from "../runtime/errors.ts";
import { chunk } from "./chunks.ts";
import { currentRealm, type EmbeddedRealm } from "./realm.ts";

const definitions = new Map<string, Builtin>();
const sharedModules = new Map<string, Exports>();
const modulesOfRealm = new WeakMap<EmbeddedRealm, Map<string, Exports>>();

/** What is started through a `realm`'s module belongs to that realm. Without one, it belongs to the current realm. */
export function builtin(specifier: string, realm?: EmbeddedRealm): Exports | undefined {
  const name = specifier.startsWith("node:") ? specifier.slice("node:".length) : specifier;
  if (!Object.hasOwn(modules, name)) return undefined;
  const definition = cached(definitions, name, () => JSON.parse(modules[name] as string));
  const owner = definition.owned || name === "process" ? realm : undefined;
  const known = owner ? cached(modulesOfRealm, owner, () => new Map()) : sharedModules;
  return cached(known, name, () => createExports(name, definition, owner));
}

/** Gives `target` members that throw an error with their name. */
export function defineLacking<T extends object>(target: T, owner: string, names: string): T {
  for (const entry of names.split(" ").filter(Boolean)) {
    const name = entry.replace(".", "");
    function refuse(): never {
      throw unsupported(`${owner}.${name} on the embedded engine`);
    }
    const descriptor = name === entry ? { value: refuse, writable: true } : { get: refuse };
    Object.defineProperty(target, name, { ...descriptor, configurable: true });
  }
  return target;
}

function createExports(name: string, definition: Builtin, owner?: EmbeddedRealm): Exports {
  const { whole, member, lacks } = definition;
  if (name === "process") return (owner?.globals.process ?? forwardTo(() => currentRealm().globals.process)) as Exports;
  if (member) return defineLacking(builtin(member[0])?.[member[1]] as Exports, name, lacks);
  if (!whole) return lazyMembers(name, definition, owner);
  const exports = chunk(whole).default as Exports;
  if (!definition.owned) return defineLacking(exports, name, lacks);
  const create = exports as unknown as (realm: () => EmbeddedRealm) => Exports;
  return defineLacking(
    create(() => owner ?? currentRealm()),
    name,
    lacks,
  );
}

function lazyMembers(module: string, { parts, lacks, submodule }: Builtin, owner?: EmbeddedRealm): Exports {
  const target: Exports = {};
  const settled = new Set<string | symbol>();
  const lists = (names: string, name: string) => ` ${names} `.includes(` ${name} `);
  const settle = (name: string | symbol) => {
    if (typeof name !== "string" || settled.has(name)) return target;
    settled.add(name);
    if (name === submodule) return defineLazy(target, name, () => builtin(`${module}/${name}`, owner));
    const [source] = parts.find(([, names]) => lists(names, name)) ?? [];
    if (!source) return defineLacking(target, module, [name, `.${name}`].find((entry) => lists(lacks, entry)) ?? "");
    return defineLazy(target, name, () => bind(chunk(source)[name], owner));
  };
  return new Proxy(target, {
    get: (_, name) => Reflect.get(settle(name), name),
    has: (_, name) => name in settle(name),
    getOwnPropertyDescriptor: (_, name) => Reflect.getOwnPropertyDescriptor(settle(name), name),
    defineProperty: (_, name, descriptor) => Reflect.defineProperty(settle(name), name, descriptor),
    deleteProperty: (_, name) => Reflect.deleteProperty(settle(name), name),
    ownKeys() {
      for (const [, names] of parts) names.split(" ").forEach(settle);
      return Reflect.ownKeys(submodule ? settle(submodule) : target);
    },
  });
}

/** Defines a property that is computed once, and that can be replaced like a plain one. */
export function defineLazy<T extends object>(target: T, name: string, compute: () => unknown, enumerable = true): T {
  let value: unknown;
  return Object.defineProperty(target, name, {
    get: () => (value ??= compute()),
    set(value) {
      Object.defineProperty(this, name, { value, writable: true, enumerable, configurable: true });
    },
    enumerable,
    configurable: true,
  });
}

/** Makes a function, and its forms such as `realpathSync.native`, run as `owner`'s code. Classes stay as they are. */
function bind(value: unknown, owner?: EmbeddedRealm): unknown {
  if (!owner || typeof value !== "function" || /^[A-Z]/.test(value.name)) return value;
  const bound = function (this: unknown, ...args: unknown[]) {
    return owner.run(() => Reflect.apply(value, this, args));
  };
  const forms = Reflect.ownKeys(value).filter((key) => Object.prototype.propertyIsEnumerable.call(value, key));
  for (const key of forms) Reflect.set(bound, key, bind(Reflect.get(value, key), owner));
  return Object.defineProperty(bound, "name", { value: value.name });
}

function forwardTo(target: () => object): object {
  return new Proxy(
    {},
    {
      get: (_, name) => Reflect.get(target(), name),
      set: (_, name, value) => Reflect.set(target(), name, value),
      has: (_, name) => name in target(),
      ownKeys: () => Reflect.ownKeys(target()),
      getOwnPropertyDescriptor: (_, name) => Reflect.getOwnPropertyDescriptor(target(), name),
    },
  );
}

function cached<K, V>(map: { get(key: K): V | undefined; set(key: K, value: V): unknown }, key: K, create: () => V): V {
  const value = map.get(key) ?? create();
  map.set(key, value);
  return value;
}
