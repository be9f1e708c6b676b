// This process as one of Pier's guests. The runtime of `js/guest` implements Pi's API for the program's own factories.

import { createRequire } from "node:module";
import { SuppliedModules } from "../../../../js/guest/src/modules/index.ts";
import type { ExtensionFile } from "../../../../js/guest/src/runtime/extension.ts";
import { Call, type Handler, type Peer } from "../../../../js/guest/src/runtime/peer.ts";
import type { Libraries, Platform, Transport } from "../../../../js/guest/src/runtime/platform.ts";
import { serve } from "../../../../js/guest/src/runtime/serve.ts";
import type { Thread, ThreadInfo } from "../../../../js/guest/src/runtime/thread.ts";
import { find, type RunTarget } from "./targets.ts";

/** In milliseconds, as in the child. */
const SHUTDOWN_LIMIT = 30_000;
const SHUTDOWN = { type: "session_shutdown", reason: "quit" };

/** Whose extension is running. Tracking it across awaits would slow all of the program's promises. */
let currentThread: object = process;
const supplied = new SuppliedModules(loadChunk, () => currentThread);

/** The file is large, and most extensions need nothing of it. */
function loadChunk(name: string): unknown {
  const require = createRequire(import.meta.url);
  return require("./modules.cjs")[name](require);
}

/** The program loads its factories itself, and their timers and their uncaught errors stay its own. */
const platform: Platform = {
  prepare() {},
  forgetCode() {},
  locate: () => undefined,
  library: <S extends keyof Libraries>(specifier: S) => supplied.get(specifier) as unknown as Libraries[S],
  createRealm: (thread) => ({
    importDefault: async (file) => runOf((thread as Thread).info)?.factory(file.replace(/ in run \d+$/, "")),
    run(code) {
      const outer = currentThread;
      currentThread = this.serving ?? thread;
      try {
        return code();
      } finally {
        currentThread = outer;
      }
    },
    close() {},
  }),
};

/** The child names a thread by the number of its run. */
function runOf({ name }: ThreadInfo): RunTarget | undefined {
  return find(Number(name));
}

interface Seat {
  name: string;
  run?: RunTarget;
  files: string[];
  shutdown?: Promise<unknown>;
}

export class Guest {
  readonly peer: Peer;
  readonly #seats = new Map<number, Seat>();
  #runtime: Handler = () => {};

  constructor(transport: Transport) {
    this.peer = serve(platform, transport, (runtime) => {
      this.#runtime = runtime;
      return (method, thread, value, call) => this.#answer(method, thread, value, call);
    });
  }

  /** The child has died. The extensions are here, so they can still shut down. */
  outlive(death: Error): void {
    this.peer.fail(death.message);
    for (const [thread, seat] of this.#seats) this.#close(thread, seat);
  }

  #answer(method: string, thread: number | undefined, value: unknown, call: Call): unknown {
    if (thread === undefined)
      return method === "invoke" ? invoke(value as never, call) : this.#runtime(method, thread, value, call);
    if (method === "open")
      this.#seats.set(thread, { name: (value as ThreadInfo).name, run: runOf(value as ThreadInfo), files: [] });
    const seat = this.#seats.get(thread);
    // A frame that was on its way when the child died.
    if (!seat) return undefined;
    if (method === "close") return this.#close(thread, seat);
    if (method === "load") seat.files.push(nameForRun(value as ExtensionFile, seat));
    const event = method === "event" ? (value as typeof SHUTDOWN) : undefined;
    if (event?.type === SHUTDOWN.type && event.reason === SHUTDOWN.reason) return this.#shutDown(thread, seat);
    return within(seat.run, () => this.#runtime(method, thread, value, call));
  }

  /** The child sends no `session_shutdown` to a session that never started, as when a later factory threw. */
  #close(thread: number, seat: Seat): void {
    this.#seats.delete(thread);
    this.#shutDown(thread, seat).then(() => this.#runtime("close", thread, null, new Call(() => {})));
  }

  /** It happens once, and nothing cancels it. */
  #shutDown(thread: number, seat: Seat): Promise<unknown> {
    if (seat.shutdown) return seat.shutdown;
    seat.shutdown = new Promise<void>((resolve) => {
      const limit = setTimeout(resolve, SHUTDOWN_LIMIT);
      const end = () => resolve(clearTimeout(limit));
      const shutDown = async () => {
        await this.#runtime("event", thread, { ...SHUTDOWN }, new Call(() => {}));
        await this.#runtime("closeServices", undefined, seat.files, new Call(() => {}));
      };
      within(seat.run, shutDown).then(end, end);
    });
    seat.run?.shutdowns.push(seat.shutdown);
    return seat.shutdown;
  }
}

/** The runtime keeps a service plugin for all threads that load its file. Here, every factory is its run's alone. */
function nameForRun(origin: ExtensionFile, { name }: Seat): string {
  origin.file += ` in run ${name}`;
  return origin.file;
}

function invoke({ target: id, action, value }: { target: number; action: string; value: never }, call: Call): unknown {
  const target = find(id);
  const act = target?.actions[action];
  if (!act) throw new Error(`The program no longer has what ${action} is meant for`);
  return within(target, () => act(value, call));
}

function within<T>(target: Partial<RunTarget> | undefined, code: () => T): T {
  return target?.context ? target.context.runInAsyncScope(code) : code();
}
