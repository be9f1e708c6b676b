// The members of `process` that most extensions stop at. The others are in `lazy/node/process.ts`.

import { platform } from "pier:native";
import { chunk } from "../chunks.ts";
import type * as rest from "../lazy/node/process.ts";
import { nextTick } from "../loop.ts";
import type { EmbeddedRealm } from "../realm.ts";

type Variables = Record<string, string>;

const STORES_TEXT: ProxyHandler<Variables> = { set: (target, name, value) => Reflect.set(target, name, `${value}`) };

let variables: Variables = {};
let folder = "/";
const variablesOfThread = new WeakMap<object, Variables>();

export function setEnvironment(env: Variables, cwd: string): void {
  variables = env;
  folder = cwd;
}

/** An extension's `process`. A change to `env` is seen in its thread alone. */
export function createProcess(realm: EmbeddedRealm): NodeJS.Process {
  const { thread } = realm;
  const complete = () => {
    const members = chunk<typeof rest>("embedded.node.process").createMembers(realm);
    return Object.setPrototypeOf(process, members);
  };
  const process: object = {
    __proto__: new Proxy({}, { get: (_, name) => complete()[name], has: (_, name) => name in complete() }),
    platform,
    cwd: () => folder,
    nextTick: (callback: (...args: unknown[]) => void, ...args: unknown[]) =>
      nextTick(realm.task("nextTick", callback, args)),
    get env(): Variables | undefined {
      if (!variablesOfThread.has(thread)) variablesOfThread.set(thread, new Proxy({ ...variables }, STORES_TEXT));
      return variablesOfThread.get(thread);
    },
    set env(replacement: Variables) {
      variablesOfThread.set(thread, replacement);
    },
  };
  return process as NodeJS.Process;
}
