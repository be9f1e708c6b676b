import { wait } from "pier:native";
import { kill } from "pier:native/children";
import { close } from "pier:native/files";
import { concat, dataOf, decode } from "../buffer/encodings.ts";
import { validateString } from "../errors.ts";
import { logOutput } from "../log-stream.ts";
import { errno, signalNumber } from "../system-errors.ts";
import {
  argumentsOf,
  DEFAULT_MAX_BUFFER,
  type Options,
  type Plan,
  plan,
  readPipe,
  reap,
  spawnError,
  start,
  writePipe,
} from "./launch.ts";

type Output = Buffer | string | null;

interface Result {
  error?: Error;
  status: number | null;
  signal: string | null;
  output: Output[] | null;
  pid: number;
  stdout?: Output;
  stderr?: Output;
}

/** Feeds a process and collects its output, while nothing else in the guest runs. */
class Run {
  readonly child: ReturnType<typeof start>;
  /** By the number of the child's stream. */
  readonly collected: Uint8Array[][] = [[], [], []];
  exit?: ReturnType<typeof reap>;
  /** The `errno` of why the process was stopped. */
  failure?: number;
  readonly #channels: Plan["channels"];
  readonly #killSignal: number;
  #input: Uint8Array;
  #room: number;
  #deadline?: number;

  constructor(
    plan: Plan,
    { input, encoding, timeout, maxBuffer = DEFAULT_MAX_BUFFER, killSignal = "SIGTERM" }: Options,
  ) {
    this.#input = dataOf(input ?? "", encoding !== "buffer" && encoding, "options.stdio[0]");
    this.#killSignal = signalNumber(killSignal);
    this.#room = maxBuffer;
    this.#deadline = timeout ? performance.now() + timeout : undefined;
    this.#channels = input ? plan.channels.with(0, "pipe") : plan.channels;
    this.child = start({ ...plan, channels: this.#channels });
  }

  finish(): void {
    const { pipes, ended } = this.child;
    const open = (descriptors: (number | undefined)[]) => descriptors.filter((fd) => fd !== undefined);
    // Nobody waits for an inherited stream to close, so the log takes only what is there at the end.
    const isAwaited = () =>
      !this.exit || pipes.some((fd, index) => fd !== undefined && this.#channels[index] === "pipe");
    for (;;) {
      const left = this.#deadline === undefined ? undefined : this.#deadline - performance.now();
      if (left !== undefined && left <= 0) this.#stop(errno.ETIMEDOUT);
      const timeout = isAwaited() ? this.#deadline && left : 0;
      const ready = wait(open([pipes[1], pipes[2], this.exit ? undefined : ended]), open([pipes[0]]), timeout, false);
      if (ready.length === 0 && !isAwaited()) break;
      for (const fd of ready) {
        if (fd === ended) this.exit = reap(this.child);
        else if (fd === pipes[0]) this.#feed(fd);
        else if (pipes.includes(fd)) this.#collect(fd, pipes.indexOf(fd));
      }
    }
    this.#close(0, 1, 2);
  }

  #feed(fd: number): void {
    try {
      if (this.#input.length > 0) this.#input = writePipe(fd, this.#input);
      if (this.#input.length === 0) this.#close(0);
    } catch (thrown) {
      this.failure ??= thrown as number;
      this.#close(0);
    }
  }

  #collect(fd: number, index: number): void {
    const bytes = readPipe(fd);
    if (bytes.length === 0) this.#close(index);
    else if (this.#channels[index] === "log") logOutput(bytes);
    else {
      this.collected[index]?.push(bytes);
      this.#room -= bytes.length;
      if (this.#room < 0) this.#stop(errno.ENOBUFS);
    }
  }

  #stop(reason?: number): void {
    this.failure ??= reason;
    this.#deadline = undefined;
    if (!this.exit) kill(this.child.pid, this.#killSignal);
    this.#close(0, 1, 2);
  }

  #close(...indexes: number[]): void {
    for (const index of indexes) {
      const fd = this.child.pipes[index];
      this.child.pipes[index] = undefined;
      if (fd !== undefined) close(fd);
    }
  }
}

export function spawnSync(file: string, ...rest: unknown[]): Result {
  const [args, options] = argumentsOf(rest);
  const planned = plan(file, args, options);
  let run: Run;
  try {
    run = new Run(planned, options);
  } catch (thrown) {
    return {
      error: spawnError(thrown, "spawnSync", planned),
      status: null,
      signal: null,
      output: null,
      pid: 0,
      stdout: undefined,
      stderr: undefined,
    };
  }
  run.finish();
  const { encoding } = options;
  const present = (bytes: Uint8Array<ArrayBuffer>) =>
    encoding && encoding !== "buffer" ? decode(bytes, encoding) : Buffer.from(bytes.buffer);
  const output = run.collected.map((pieces, index) =>
    index > 0 && planned.channels[index] === "pipe" ? present(concat(pieces)) : null,
  );
  const [status = null, signal = null] = run.exit ?? [];
  const failure = run.failure && { error: spawnError(run.failure, "spawnSync", planned) };
  return { ...(failure || {}), status, signal, output, pid: run.child.pid, stdout: output[1], stderr: output[2] };
}

function outputOf(file: string, args: unknown[], options: Options): Output | undefined {
  const result = spawnSync(file, args, options);
  if (!options.stdio && result.stderr) logOutput(result.stderr);
  if (!result.error && result.status === 0) return result.stdout;
  const message = `Command failed: ${[options.argv0 ?? file, ...args].join(" ")}${result.stderr?.length ? `\n${result.stderr}` : ""}`;
  throw Object.assign(result.error ?? new Error(message), result);
}

export const execFileSync = (file: string, ...rest: unknown[]) => outputOf(file, ...argumentsOf(rest));

export function execSync(command: string, options?: Options) {
  validateString(command, "command");
  return outputOf(command, [], { ...options, shell: options?.shell || true });
}
