// The one `pier` process that serves all of this program's agents.

import { type ChildProcess, spawn } from "node:child_process";
import { type Handle, Pipe } from "../../../../js/guest/src/node/pipe.ts";
import type { RequestOptions } from "../../../../js/guest/src/runtime/peer.ts";
import { InvalidOptionError, PierError, TurnError } from "../errors.ts";
import { findBinary } from "./binary.ts";
import { Guest } from "./guest.ts";
import { whenCollected } from "./targets.ts";

declare const PACKAGE_VERSION: string;

/** In milliseconds. A child that has closed its socket is about to exit by itself, and to say why. */
const EXIT_PATIENCE = 2_000;
/** Each holds connections and guests, and one that the program has dropped may not be collected for a long time. */
const MOST_AGENTS = 128;

/**
 * It keeps this process alive only while it is answering a request, and exits when its socket closes, which the kernel
 * sees to however this process ends.
 */
export class Child {
  static #current?: Child;
  readonly #process: ChildProcess;
  readonly #pipe: Pipe;
  readonly #guest: Guest;
  /** The agents that it knows, least recently used first, each with the environment that it was given. */
  readonly #agents = new Map<number, string>();
  #requests = 0;
  #isBroken = false;
  #deadline?: NodeJS.Timeout;
  #death?: Error;

  /** Starts one, unless the last still lives. */
  static current(): Child {
    if (!Child.#current || Child.#current.#isBroken) Child.#current = new Child(findBinary());
    return Child.#current;
  }

  private constructor(binary: string) {
    // In a session of its own, Ctrl-C does not reach it: this program decides what becomes of its runs.
    const child = spawn(binary, ["__bridge", PACKAGE_VERSION], {
      stdio: ["pipe", "ignore", "inherit"],
      detached: true,
    });
    child.on("error", () => {});
    if (child.pid === undefined) throw new PierError(`cannot start ${binary}`, { code: "binary_missing" });
    child.on("exit", (code, signal) => this.#mourn(signal ? `was killed by ${signal}` : `exited with code ${code}`));
    child.unref();
    this.#process = child;

    // Node's stream only writes the child's input, but it is a socket, which Pi's synchronous getters must read.
    const input = child.stdin as unknown as { _handle: Handle | null };
    const handle = input._handle as Handle;
    input._handle = null;
    this.#pipe = new Pipe(
      { handle },
      (frame) => this.#guest.peer.receive(frame),
      () => this.#break(),
    );
    this.#pipe.socket.unref();
    this.#guest = new Guest({
      send: (frame) => this.#send(frame),
      receiveBlocking: () => this.#pipe.receiveBlocking(),
    });
    whenCollected((id) => this.#forget(id));
  }

  /** Tells the child of an agent, and again whenever the environment has changed. */
  define(id: number, definition: object): void {
    const env = JSON.stringify(process.env);
    if (this.#agents.get(id) !== env) this.notify("agent", [id, { ...definition, env: process.env }]);
    this.#agents.delete(id);
    this.#agents.set(id, env);
    if (this.#agents.size > MOST_AGENTS) this.#forget(this.#agents.keys().next().value as number);
  }

  notify(method: string, value: unknown): void {
    this.#guest.peer.notify(method, undefined, value);
  }

  /** Rejects with a `TurnError` if the child dies first. */
  async request<T>(method: string, value: unknown, options?: RequestOptions): Promise<T> {
    if (this.#requests++ === 0) this.#pipe.socket.ref();
    try {
      if (this.#death) throw this.#death;
      return (await this.#guest.peer.request(method, undefined, value, options)) as T;
    } catch (error) {
      if (this.#death) throw new TurnError(this.#death.message, { code: "child_exited", cause: this.#death });
      if (options?.signal?.aborted) throw error;
      const problem = (error as Error).message.replace("The extension", "the program");
      throw new InvalidOptionError(problem, { code: "option_invalid", cause: error });
    } finally {
      if (--this.#requests === 0) this.#pipe.socket.unref();
    }
  }

  #forget(id: number): void {
    this.#agents.delete(id);
    this.#guest.peer.request("forget", undefined, id).catch(() => {});
  }

  #send(frame: string): void {
    try {
      if (!this.#isBroken) this.#pipe.send(frame);
    } catch {
      // The pipe has reported that it is broken, and the requests fail once the child's end is known.
    }
  }

  #break(): void {
    if (this.#isBroken) return;
    this.#isBroken = true;
    this.#deadline = setTimeout(() => this.#process.kill("SIGKILL"), EXIT_PATIENCE);
    this.#process.ref();
  }

  #mourn(fate: string): void {
    this.#isBroken = true;
    clearTimeout(this.#deadline);
    this.#pipe.socket.destroy();
    this.#death = new Error(`the pier process ${fate}`);
    this.#guest.outlive(this.#death);
  }
}
