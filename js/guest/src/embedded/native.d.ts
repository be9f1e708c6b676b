/** What crates/guest gives to JavaScript. Extensions cannot import it. */
declare module "pier:native" {
  type Exports = Record<string, unknown>;

  /** A module's code. It yields each static import, and is resumed with that module's namespace. */
  export type Body = Generator<unknown, unknown, unknown> | AsyncGenerator<unknown, unknown, unknown>;

  export interface Compiled {
    /** Binds the names that `compile` was given. */
    default(scope: object): (this: unknown) => Body;
    /** The specifiers of the static imports. */
    imports: string[];
    /** False for CommonJS. */
    isModule: boolean;
  }

  export const platform: string;

  export function send(frame: string): void;
  /** The next frame, or nothing once `milliseconds` have passed. */
  export function receive(milliseconds?: number): string | undefined;
  /** Runs promise jobs until none is left. */
  export function runJobs(): void;
  export function trackRejections(tracker: (promise: object, reason: unknown, handled: boolean) => void): void;

  export function loadChunk(name: string): (require: (specifier: string) => unknown) => Exports;

  export function useCache(folder: string): void;
  /** The real path of the file that `specifier` names. */
  export function resolve(folder: string, specifier: string, commonJs: boolean): string;
  export function readText(file: string): string;
  /** `scope` lists the names to bind. A syntax error has a `location`. */
  export function compile(file: string, scope: string): Compiled;
  /** The place in a compiled file's source, as `file:line:column`, of a place in its code. */
  export function sourceLocation(file: string, line: number, column: number): string | undefined;

  export function encodeUtf8(text: string): Uint8Array<ArrayBuffer>;
  /** Gives nothing for invalid input if `fatal`, and else replaces what is invalid. */
  export function decodeUtf8(bytes: Uint8Array, fatal: boolean): string | undefined;
}
