import { EventEmitter } from "node:events";
import type { Readable, Writable } from "node:stream";
import { kill } from "pier:native/children";
import { currentRealm, stopWaiting, whenReady } from "../../../kernel.ts";
import { abortError } from "../errors.ts";
import { logOutput } from "../log-stream.ts";
import { callError, type SystemError, signalNumber } from "../system-errors.ts";
import { argumentsOf, type Options, type Plan, plan, reap, spawnError, start } from "./launch.ts";
import { inputPipe, outputPipe } from "./pipes.ts";

/** Node emits these as an event, and throws the others. */
const EMITTED_ERRORS = ["EACCES", "EAGAIN", "EMFILE", "ENFILE", "ENOENT"];

export class ChildProcess extends EventEmitter {
  readonly connected = false;
  readonly spawnfile: string;
  readonly spawnargs: string[];
  readonly pid?: number;
  readonly stdin: Writable | null;
  readonly stdout: Readable | null;
  readonly stderr: Readable | null;
  readonly stdio: (Readable | Writable | null)[];
  exitCode: number | null = null;
  signalCode: string | null = null;
  killed = false;
  readonly #realm = currentRealm();
  readonly #detached: boolean;
  readonly #logged: Readable[] = [];
  /** The exit and the outputs that "close" still waits for. */
  #unfinished = 1;
  #running = false;
  readonly #resource = { close: () => this.#abandon() };

  constructor(planned: Plan) {
    super();
    this.spawnfile = planned.file;
    this.spawnargs = [planned.argv0, ...planned.args];
    this.#detached = planned.detached;
    const child = this.#start(planned);
    this.pid = child?.pid;
    this.stdin = planned.channels[0] === "pipe" ? inputPipe(child?.pipes[0]) : null;
    this.stdout = this.#output(planned.channels[1], child?.pipes[1]);
    this.stderr = this.#output(planned.channels[2], child?.pipes[2]);
    this.stdio = [this.stdin, this.stdout, this.stderr];
    if (this.#realm.closed) this.#abandon();
    else this.#realm.resources.add(this.#resource);
  }

  kill(signal: string | number = "SIGTERM"): boolean {
    const number = signalNumber(signal);
    if (!this.#running) return false;
    try {
      kill(this.pid as number, number);
    } catch (thrown) {
      this.emit("error", callError(thrown, "kill"));
      return false;
    }
    this.killed = true;
    return true;
  }

  // No child keeps the guest alive.
  ref(): void {}

  unref(): void {}

  [Symbol.dispose](): void {
    this.kill();
  }

  #start(planned: Plan): ReturnType<typeof start> | undefined {
    try {
      const child = start(planned);
      const ended = () => {
        stopWaiting(child.ended);
        this.#running = false;
        [this.exitCode, this.signalCode] = reap(child);
        this.#ended();
      };
      this.#running = true;
      whenReady("read", child.ended, this.#realm.task("child process", ended));
      process.nextTick(() => this.emit("spawn"));
      return child;
    } catch (thrown) {
      const error = spawnError(thrown, "spawn", planned);
      if (!EMITTED_ERRORS.includes(error.code)) throw callError(thrown, "spawn");
      process.nextTick(() => this.#ended(error));
      return undefined;
    }
  }

  #output(channel: unknown, fd?: number): Readable | null {
    if (channel === "log") this.#logged.push(outputPipe(fd).on("data", logOutput));
    if (channel !== "pipe") return null;
    this.#unfinished++;
    return outputPipe(fd).once("close", () => this.#finishPart());
  }

  #ended(failure?: SystemError): void {
    this.stdin?.destroy();
    process.nextTick(() => {
      for (const output of [this.stdout, this.stderr]) if (!output?.listenerCount("readable")) output?.resume();
    });
    try {
      if (failure) this.exitCode = failure.errno;
      if (failure) this.emit("error", failure);
      else this.emit("exit", this.exitCode, this.signalCode);
    } finally {
      this.#finishPart();
    }
  }

  #finishPart(): void {
    if (--this.#unfinished > 0) return;
    this.#realm.resources.delete(this.#resource);
    this.emit("close", this.exitCode, this.signalCode);
  }

  /** The thread has ended. */
  #abandon(): void {
    if (!this.#detached) this.kill("SIGKILL");
    for (const stream of [...this.stdio, ...this.#logged]) stream?.destroy();
  }
}

export function spawn(file: string, ...rest: unknown[]): ChildProcess {
  const [args, options] = argumentsOf(rest);
  const killSignal = signalNumber(options.killSignal ?? "SIGTERM");
  const child = new ChildProcess(plan(file, args, options));
  limit(child, killSignal, options);
  return child;
}

function limit(child: ChildProcess, killSignal: number, { timeout, signal }: Options): void {
  if (child.pid === undefined) return;
  const timer = timeout ? setTimeout(() => child.kill(killSignal), timeout) : undefined;
  const abort = () => child.kill(killSignal) && child.emit("error", abortError(signal as AbortSignal));
  if (signal?.aborted) process.nextTick(abort);
  signal?.addEventListener("abort", abort);
  child.once("exit", () => {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  });
}
