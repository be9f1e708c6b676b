// Stack traces as Node writes them, and in terms of extensions' source files.

import { sourceLocation } from "pier:native";
import * as stack from "../loader/stack.ts";

export const sourceFrames = (error: unknown) => stack.sourceFrames(error, sourceLocation);

/** Points the frames in `text` at their sources. */
export function withSourceLocations(text: string): string {
  return text.replace(/^ +at .*:\d+\)?/gm, (line) => stack.sourceFrame(line, sourceLocation)?.text ?? line);
}

/** QuickJS leaves the message out of `error.stack`, where extensions expect it. */
export function installStackTraces(): void {
  Error.prepareStackTrace = (error, sites) => {
    let text = heading(error);
    for (const site of sites) {
      // Pier's own code has no positions.
      if (!site.getFileName()?.startsWith("/")) continue;
      const [name, place] = [
        site.getFunctionName(),
        `${site.getFileName()}:${site.getLineNumber()}:${site.getColumnNumber()}`,
      ];
      text += `\n    at ${name ? `${name} (${place})` : place}`;
    }
    return text;
  };
}

function heading(error: Error): string {
  try {
    return Error.prototype.toString.call(error);
  } catch {
    // A subclass's getters may need fields that its constructor has yet to set.
    return "Error";
  }
}
