import type { Readable } from "node:stream";
import { decode, findEncoding } from "../buffer/encodings.ts";
import { coded, validateString } from "../errors.ts";
import { argumentsOf, DEFAULT_MAX_BUFFER, type Options } from "./launch.ts";
import { type ChildProcess, spawn } from "./spawn.ts";

type Callback = (error: Error | null, stdout: unknown, stderr: unknown) => void;

function collect(file: string, args: unknown[], options: Options, callback?: Callback): ChildProcess {
  const { encoding = "utf8", maxBuffer = DEFAULT_MAX_BUFFER, timeout, killSignal } = options;
  const child = spawn(file, args, { ...options, timeout: 0, stdio: "pipe", detached: false });
  const textEncoding = findEncoding(encoding);
  let failure: Error | undefined;
  let done = false;

  const stop = () => {
    child.stdout?.destroy();
    child.stderr?.destroy();
    child.kill(killSignal);
  };
  const gather = (name: string, stream: Readable | null) => {
    const pieces: Buffer[] = [];
    let size = 0;
    if (textEncoding) stream?.setEncoding(textEncoding);
    stream?.on("data", (piece: string | Buffer) => {
      const bytes = typeof piece === "string" ? Buffer.from(piece, textEncoding) : piece;
      pieces.push(bytes);
      size += bytes.length;
      if (size <= maxBuffer) return;
      failure ??= coded(new RangeError(`${name} maxBuffer length exceeded`), "ERR_CHILD_PROCESS_STDIO_MAXBUFFER");
      stop();
    });
    return () => {
      const whole = Buffer.concat(pieces, Math.min(size, maxBuffer));
      return textEncoding ? decode(whole, textEncoding) : whole;
    };
  };
  const outputs = [gather("stdout", child.stdout), gather("stderr", child.stderr)];
  const timer = timeout ? setTimeout(stop, timeout) : undefined;

  const finish = (code?: number | null, signal?: string | null) => {
    if (done) return;
    done = true;
    clearTimeout(timer);
    const [stdout, stderr] = outputs.map((output) => output());
    if (!failure && code === 0) return callback?.(null, stdout, stderr);
    const cmd = [file, ...args].join(" ");
    failure ??= Object.assign(new Error(`Command failed: ${cmd}\n${stderr}`), { code, killed: child.killed, signal });
    callback?.(Object.assign(failure, { cmd }), stdout, stderr);
  };
  return child.on("close", finish).on("error", (error) => {
    failure = error;
    stop();
    finish();
  });
}

const takeCallback = (rest: unknown[]) => (typeof rest.at(-1) === "function" ? (rest.pop() as Callback) : undefined);

export function execFile(file: string, ...rest: unknown[]): ChildProcess {
  const callback = takeCallback(rest);
  return collect(file, ...argumentsOf(rest), callback);
}

export function exec(command: string, ...rest: unknown[]): ChildProcess {
  validateString(command, "command");
  const callback = takeCallback(rest);
  const options = rest[0] as Options | undefined;
  return collect(command, [], { ...options, shell: options?.shell || true }, callback);
}

for (const run of [exec, execFile]) {
  const promised = (file: string, ...rest: unknown[]) => {
    const { promise, resolve, reject } = Promise.withResolvers();
    const settle: Callback = (error, stdout, stderr) =>
      error ? reject(Object.assign(error, { stdout, stderr })) : resolve({ stdout, stderr });
    return Object.assign(promise, { child: run(file, ...rest, settle) });
  };
  Reflect.set(run, Symbol.for("nodejs.util.promisify.custom"), promised);
}
