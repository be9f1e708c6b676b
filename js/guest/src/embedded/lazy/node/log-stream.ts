import { EventEmitter } from "node:events";
import { host } from "../../kernel.ts";
import { dataOf, decode } from "./buffer/encodings.ts";

let waiting = "";

function flush(): void {
  if (waiting) host.log(waiting.replace(/\n$/, ""));
  waiting = "";
}

/** Sends what would go to the terminal to the host's log. Pieces of a line are joined, so that a secret is seen whole. */
export function logOutput(data: unknown, encoding?: unknown): void {
  const text = decode(dataOf(data, encoding, "chunk"));
  waiting += text;
  if (text.endsWith("\n")) flush();
  else queueMicrotask(flush);
}

/** `process.stdout` or `process.stderr`. It never makes a writer wait, so it needs little of `Writable`. */
export class LogStream extends EventEmitter {
  readonly fd: number;
  readonly writable = true;

  constructor(fd: number) {
    super();
    this.fd = fd;
  }

  write(data: unknown, ...rest: unknown[]): true {
    logOutput(data, typeof rest[0] === "string" && rest[0]);
    const callback = rest.at(-1);
    if (typeof callback === "function") process.nextTick(callback);
    return true;
  }

  end(...args: unknown[]): this {
    if (typeof args[0] === "function") this.write("", ...args);
    else this.write(args[0] ?? "", ...args.slice(1));
    return this;
  }

  cork(): void {}

  uncork(): void {}
}
