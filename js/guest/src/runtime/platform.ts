// What the runtime needs from the engine that it runs on. Nothing else in this folder knows the engine.

import type * as PiAi from "@earendil-works/pi-ai";
import type * as PiAgent from "@earendil-works/pi-coding-agent";
import type { ModuleLoader, Siblings } from "../loader/loader.ts";

/** Carries frames, each one line of JSON. */
export interface Transport {
  send(frame: string): void;
  /** Waits for the next frame, and runs nothing meanwhile. */
  receiveBlocking(): string;
}

/** The host's first frame. */
export interface Setup {
  env: Record<string, string>;
  cwd: string;
  cacheDir: string;
  /** The files that threads will load. */
  files: string[];
  /** What the kernel holds the guest to, or null if it is trusted. */
  confinement?: object | null;
  /** Files that cannot run on this engine, each with the reason. */
  refused?: Record<string, string>;
}

/** What a realm knows of its thread. */
export interface RealmThread {
  /** Timers that come due pass through it. */
  readonly lull?: { admit(timer: object, fire: () => void): void };
  announceLastWords(): void;
}

/** The events of `process` that fire when a thread closes, in their order. */
export const EXIT_EVENTS = ["beforeExit", "exit"];

/** The modules and timers of one extension in one thread. */
export interface Realm {
  /** For a service plugin's realm, which all threads share: the one that its calls to Pi's libraries are for. */
  serving?: object;
  readonly loader?: ModuleLoader;
  /** Evaluates a file afresh and gives its default export. */
  importDefault(file: string, siblings?: Siblings): Promise<unknown>;
  /** Calls the extension's code, so that what the code starts is charged to the extension. */
  run<T>(code: () => T): T;
  /** Stops the timers for good. */
  close(): void;
}

/** Hears of an error that nothing caught. */
export type FaultListener = (activity: string, error: unknown) => void;

export interface Libraries {
  "@earendil-works/pi-ai": typeof PiAi;
  "@earendil-works/pi-coding-agent": typeof PiAgent;
  "pier:pi-internals": typeof import("../modules/internals.ts");
}

export interface Platform {
  /** Called once, before any realm is made. It may compile the files, but must not run them. */
  prepare(setup: Setup): void;
  /** Files are read again from now on, by every thread. */
  forgetCode(): void;
  /** The realms of one `thread` share their environment variables. */
  createRealm(thread: RealmThread, onFault: FaultListener): Realm;
  /** Where in an extension's source `error` arose, as `file:line:column`. */
  locate(error: unknown): string | undefined;
  library<S extends keyof Libraries>(specifier: S): Libraries[S];
}
