// Stack traces in terms of extensions' source files.

const FRAME = /^(\s*at (?:async |.*? \()?)(\/.*):(\d+):(\d+)(\)?)$/;

/** The place in a compiled file's source, as `file:line:column`, of a place in its code. */
export type Locate = (file: string, line: number, column: number) => string | undefined;

export interface SourceFrame {
  file: string;
  /** `file:line:column` */
  location: string;
  /** The line of a stack trace. */
  text: string;
}

/** What a line of a stack trace stands for, if it lies in a compiled file. */
export function sourceFrame(text: string, locate: Locate): SourceFrame | undefined {
  const [, before, file, line, column, after] = FRAME.exec(text) ?? [];
  const location = file && locate(file, Number(line), Number(column));
  return file && location ? { file, location, text: before + location + after } : undefined;
}

/** The frames of an error that lie in compiled files, innermost first. */
export function* sourceFrames(error: unknown, locate: Locate): Generator<SourceFrame, undefined> {
  if (!(error instanceof Error)) return;
  const { location } = error as { location?: unknown };
  if (error instanceof SyntaxError && typeof location === "string") {
    yield { file: location.replace(/:\d+:\d+$/, ""), location, text: `    at ${location}` };
  }
  for (const text of String(error.stack).split("\n")) {
    const frame = sourceFrame(text, locate);
    if (frame) yield frame;
  }
}
