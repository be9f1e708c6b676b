// Stack traces in terms of extensions' source files.

import { sourceLocation } from "pier:native";

const FRAME = /^(\s*at (?:.*? \()?)(\/.*):(\d+):(\d+)(\)?)$/;

export interface SourceFrame {
  file: string;
  /** `file:line:column` */
  location: string;
  /** The line of a stack trace. */
  text: string;
}

/** The frames of an error that lie in extensions, innermost first. */
export function* sourceFrames(error: unknown): Generator<SourceFrame, undefined> {
  if (!(error instanceof Error)) return;
  const { location } = error as { location?: unknown };
  if (error instanceof SyntaxError && typeof location === "string") {
    yield { file: location.replace(/:\d+:\d+$/, ""), location, text: `    at ${location}` };
  }
  for (const frame of String(error.stack).split("\n")) {
    const [, before, file, line, column, after] = FRAME.exec(frame) ?? [];
    const location = file && sourceLocation(file, Number(line), Number(column));
    if (file && location) yield { file, location, text: before + location + after };
  }
}
