/** What crates/guest gives to JavaScript. Extensions cannot import it. */
declare module "pier:native" {
  type Exports = Record<string, unknown>;

  export type Compiled = import("../loader/scope.ts").Compiled & {
    /** The specifiers of the static imports. */
    imports: string[];
  };

  export const platform: string;

  export function send(frame: string): void;
  /** The next frame, or nothing once `milliseconds` have passed. */
  export function receive(milliseconds?: number): string | undefined;
  /** The descriptors that are ready, once one is, or `milliseconds` have passed, or a frame has come if `orFrame`. */
  export function wait(
    readers: number[],
    writers: number[],
    milliseconds: number | undefined,
    orFrame: boolean,
  ): number[];
  /** Runs promise jobs until none is left. */
  export function runJobs(): void;
  export function trackRejections(tracker: (promise: object, reason: unknown, handled: boolean) => void): void;

  /** Makes the module `pier:native/NAME`. */
  export function group(name: string): Exports;
  export function loadChunk(name: string): (require: (specifier: string) => unknown) => Exports;

  export function useCache(folder: string): void;
  /** The real path of the file that `specifier` names. */
  export function resolve(folder: string, specifier: string, commonJs: boolean): string;
  export function readText(file: string): string;
  /** `scope` lists the names to bind. A syntax error has a `location`. */
  export function compile(file: string, scope: string): Compiled;
  /** The place in a compiled file's source, as `file:line:column`, of a place in its code. */
  export function sourceLocation(file: string, line: number, column: number): string | undefined;
}
