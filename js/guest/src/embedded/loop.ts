// The event loop: frames from the host, pipes and watchers, timers, and what each of these leaves to do.

import * as native from "pier:native";
import { reportFault, reportRejections } from "./realm.ts";
import { dueTimer, untilNextTimer } from "./timers.ts";

/** It must not throw. */
type Task = () => void;

const waiting = { read: new Map<number, Task>(), write: new Map<number, Task>() };
let ticks: Task[] = [];
let finished: Task[] = [];
const idle: Task[] = [];

/** Runs `task` each time that a descriptor is ready, until `stopWaiting`, which must come before it is closed. */
export function whenReady(direction: "read" | "write", descriptor: number, task: Task): void {
  waiting[direction].set(descriptor, task);
}

export function stopWaiting(descriptor: number): void {
  waiting.read.delete(descriptor);
  waiting.write.delete(descriptor);
}

/**
 * Runs `task` as a task of its own. Unlike a timer it outlives its thread, because a shared library may be holding a
 * lock, or a file may be half written.
 */
export function afterThisTask(task: Task): void {
  finished.push(task);
}

/** Runs `task` once no task of `afterThisTask` is left. */
export function whenIdle(task: Task): void {
  idle.push(task);
}

/** The queue of `process.nextTick`. */
export function nextTick(task: Task): void {
  ticks.push(task);
}

/**
 * Every kind of task gets a turn in each round, so that none starves another.
 * Most rounds have only a frame. QuickJS is slow to iterate even over nothing, so each list is looked at first.
 */
export function runLoop(receive: (frame: string) => void): never {
  const { read, write } = waiting;
  for (;;) {
    while (idle.length > 0 && finished.length === 0) run(idle.pop());
    const timeout = finished.length > 0 ? 0 : untilNextTimer();
    const ready =
      read.size + write.size > 0 ? native.wait([...read.keys()], [...write.keys()], timeout, true) : undefined;
    const frame = native.receive(ready ? 0 : timeout);
    if (frame !== undefined) {
      receive(frame);
      // Pi calls an extension from a promise job, where other jobs come before ticks.
      runJobs();
      settle();
    }
    if (ready) for (const descriptor of ready) run(read.get(descriptor) ?? write.get(descriptor));
    run(dueTimer());
    if (finished.length === 0) continue;
    const batch = finished;
    finished = [];
    for (const task of batch) run(task);
  }
}

function run(task: Task | undefined): void {
  if (!task) return;
  task();
  settle();
}

/** Runs the ticks and the promise jobs that a task has left. */
function settle(): void {
  do {
    while (ticks.length > 0) {
      const batch = ticks;
      ticks = [];
      for (const tick of batch) tick();
    }
    runJobs();
    if (ticks.length === 0) reportRejections();
  } while (ticks.length > 0);
}

function runJobs(): void {
  for (;;) {
    try {
      native.runJobs();
      return;
    } catch (error) {
      reportFault("microtask", error);
    }
  }
}
