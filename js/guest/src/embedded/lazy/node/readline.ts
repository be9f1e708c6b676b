// Lines from a stream. There is no terminal to edit them on.

import { EventEmitter, on } from "node:events";
import { StringDecoder } from "node:string_decoder";
import { coded } from "./errors.ts";

type Input = NodeJS.ReadableStream;
type Output = NodeJS.WritableStream;
type Options = { input: Input; output?: Output; prompt?: string; signal?: AbortSignal };

/** Splitting by a pattern is many times slower in QuickJS than replacing these. */
const OTHER_BREAKS = ["\r\n", "\r", "\u2028", "\u2029"];

export class Interface extends EventEmitter {
  readonly terminal = false;
  readonly input: Input;
  readonly output?: Output;
  closed = false;
  readonly #decoder = new StringDecoder();
  readonly #listeners = {
    data: (piece: Buffer | string) => this.write(piece),
    end: () => this.#end(),
    error: (error: Error) => this.emit("error", error),
  };
  #prompt: string;
  #unfinished = "";
  #afterReturn = false;
  #answer?: (line: string) => void;

  constructor(source: Options | Input, output?: Output) {
    super();
    const options = "input" in source ? source : { input: source, output };
    this.input = options.input;
    this.output = options.output;
    this.#prompt = options.prompt ?? "> ";
    for (const [event, listener] of Object.entries(this.#listeners)) this.input.on(event, listener);
    if (options.signal?.aborted) process.nextTick(() => this.close());
    options.signal?.addEventListener("abort", () => this.close());
    this.input.resume();
  }

  write(piece: Buffer | string): void {
    const text = this.#decoder.write(piece);
    if (!text) return;
    const fresh = text.slice(this.#afterReturn && text.startsWith("\n") ? 1 : 0);
    const lines = OTHER_BREAKS.reduce((plain, other) => plain.replaceAll(other, "\n"), fresh).split("\n");
    this.#afterReturn = text.endsWith("\r");
    lines[0] = this.#unfinished + lines[0];
    this.#unfinished = lines.pop() ?? "";
    for (const line of lines) this.#deliver(line);
  }

  question(query: string, ...rest: unknown[]): unknown {
    if (this.closed) throw coded(new Error("readline was closed"), "ERR_USE_AFTER_CLOSE");
    this.#answer = rest.at(-1) as (line: string) => void;
    return void this.output?.write(query);
  }

  getPrompt(): string {
    return this.#prompt;
  }

  setPrompt(prompt: string): void {
    this.#prompt = prompt;
  }

  prompt(): void {
    this.output?.write(this.#prompt);
  }

  pause(): this {
    this.input.pause();
    this.emit("pause");
    return this;
  }

  resume(): this {
    this.input.resume();
    this.emit("resume");
    return this;
  }

  close(): void {
    if (this.closed) return;
    this.pause();
    this.closed = true;
    for (const [event, listener] of Object.entries(this.#listeners)) this.input.removeListener(event, listener);
    this.emit("close");
  }

  [Symbol.asyncIterator](): AsyncIterableIterator<string> {
    const events = on(this, "line", { close: ["close"] });
    return (async function* () {
      for await (const [line] of events) yield line;
    })();
  }

  [Symbol.dispose](): void {
    this.close();
  }

  #deliver(line: string): void {
    const answer = this.#answer;
    this.#answer = undefined;
    if (answer) answer(line);
    else this.emit("line", line);
  }

  #end(): void {
    if (this.#unfinished) this.emit("line", this.#unfinished);
    this.close();
  }
}

export const createInterface = (source: Options | Input, output?: Output) => new Interface(source, output);
