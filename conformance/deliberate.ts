// Every way in which Pier differs from Pi on purpose. docs/conformance.md is generated from this list.

import type { Difference } from "./src/compare/differences.ts";

export interface Deliberate {
  title: string;
  reason: string;
  /** Without this list, it holds for any extension. */
  extensions?: string[];
  covers(difference: Difference): boolean;
}

const at = (pattern: RegExp) => (difference: Difference) => pattern.test(difference.path);
const onlyInPi = (pattern: RegExp) => (difference: Difference) =>
  at(pattern)(difference) && difference.pier === undefined;

export const DELIBERATE: Deliberate[] = [
  {
    title: "There is no session file",
    reason: "Threads live in the database. `getSessionFile()` gives `undefined`, as in Pi with `--no-session`.",
    covers: onlyInPi(/^state\[\d+\]\.file$/),
  },
  {
    title: "`pier run` exits when its work is done",
    reason: "Pi's print mode lives on while an extension holds a watcher, a timer or a server open.",
    covers: ({ path, pi, pier }) => path.startsWith("status") && pi === "lingers" && pier === 0,
  },
  {
    title: "There is no `powershell` tool",
    reason: "Pier does not run on Windows.",
    covers: onlyInPi(/[.:]powershell\]?$/),
  },
  {
    title: "Replies have less bookkeeping",
    reason:
      "They lack `durationMs`, `rawStopReason`, `usage.cost.totalFromProvider` and a `usage.reasoning` of 0. Nothing in Pier reads them.",
    covers: onlyInPi(/\.(durationMs|rawStopReason|usage\.reasoning|cost\.totalFromProvider)$/),
  },
  {
    title: "Core tools do not ask for strict sampling",
    reason: "Their declarations have no `constrainedSampling`. Arguments are coerced and validated instead.",
    covers: onlyInPi(/:(read|bash|edit|write)\]\.constrainedSampling$/),
  },
];
