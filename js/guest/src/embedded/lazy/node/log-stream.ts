import { EventEmitter } from "node:events";
import { host } from "../../kernel.ts";
import { dataOf, decode } from "./buffer/encodings.ts";

/** Writes what would go to the terminal as one message of the host's log. */
export function logOutput(data: unknown, encoding?: unknown): void {
  const text = decode(dataOf(data, encoding, "chunk"));
  if (text) host.log(text.endsWith("\n") ? text.slice(0, -1) : text);
}

/** `process.stdout` or `process.stderr`. It never holds data back, so it needs little of `Writable`. */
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
