// The agents, runs and sandboxes that the child may call back, by number.

import type { AsyncResource } from "node:async_hooks";
import type { Call } from "../../../../js/guest/src/runtime/peer.ts";
import type { Factory } from "../extensions.ts";

export type Actions = Record<string, (value: never, call: Call) => unknown>;

export interface Target {
  readonly actions: Actions;
  readonly context?: AsyncResource;
}

export interface RunTarget extends Target {
  readonly context: AsyncResource;
  /** The `session_shutdown` events that the run must wait for. */
  readonly shutdowns: Promise<unknown>[];
  factory(name: string): Factory;
}

const targets = new Map<number, WeakRef<Target>>();
let lastId = 0;
let onCollected = (_id: number) => {};

const collector = new FinalizationRegistry((id: number) => {
  if (targets.delete(id)) onCollected(id);
});

/** It does not keep the target alive, so a program may make an agent for each request. */
export function register(target: Target): number {
  targets.set(++lastId, new WeakRef(target));
  collector.register(target, lastId);
  return lastId;
}

export function unregister(id: number): void {
  targets.delete(id);
}

export function find<T extends Target>(id: number): T | undefined {
  return targets.get(id)?.deref() as T | undefined;
}

/** `listener` takes the place of the last one. */
export function whenCollected(listener: (id: number) => void): void {
  onCollected = listener;
}

export function signalOf(call: Call): AbortSignal {
  const controller = new AbortController();
  call.onCancel(() => controller.abort());
  return controller.signal;
}
