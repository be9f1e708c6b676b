// Every way in which Pier differs from Pi on purpose. docs/conformance.md is generated from this list.

import { isDeepStrictEqual } from "node:util";
import type { Difference } from "./src/compare/differences.ts";
import { isObject } from "./src/compare/json.ts";

export interface Deliberate {
  title: string;
  reason: string;
  /** Without this list, it holds for any extension. */
  extensions?: string[];
  /** The hosts differ in this way without any extension, so the report does not mention it. */
  isInherent?: true;
  /** `all` are the differences of its scenario. */
  covers(difference: Difference, all: Difference[]): boolean;
}

/** The `maxTokens` of the scripted models. */
const MODEL_MAX_TOKENS = 8000;

const at = (pattern: RegExp) => (difference: Difference) => pattern.test(difference.path);
const onlyInPi = (pattern: RegExp) => (difference: Difference) =>
  at(pattern)(difference) && difference.pier === undefined;

/** The same item is in both lists, at different places. */
function isMoved({ pi, pier }: Difference, all: Difference[]): boolean {
  return all.some((other) => isDeepStrictEqual([other.pi, other.pier], [pier, pi]));
}

function inQuickJsWords(text: string): string {
  return text
    .replace(/Cannot read properties of (\w+) \(reading ('.*?')\)/g, "cannot read property $2 of $1")
    .replace(/[\w$.?]+ is not a function/g, "not a function")
    .replace(/Unexpected token '.', "(\w+).*?"(\.\.\.)? is not valid JSON/g, "unexpected token: '$1'");
}

export const DELIBERATE: Deliberate[] = [
  {
    title: "`pier run` exits when its work is done",
    reason:
      "Pi's print mode lives on while an extension holds a watcher, a timer or a server open, and crashes if the extension then uses its `ctx`.",
    covers: ({ path, pi, pier }) =>
      path.startsWith("status") && (pi === "lingers" || pi === "crashes late") && pier === 0,
  },
  {
    title: "`context_with_system` has one system message",
    isInherent: true,
    reason: "It comes first and holds the current prompt and tools. Pi also shows each later change where it happened.",
    covers: ({ path, pi, pier }) =>
      path.endsWith("context_with_system].roles") && `${pi}`.replaceAll(" system", "") === pier,
  },
  {
    title: "Estimates of tokens differ",
    isInherent: true,
    reason: "Pier counts 3 bytes as a token, and its prompt and core tools are shorter.",
    covers: (difference) =>
      at(/\.(tokensBefore|estimatedTokensAfter)$/)(difference) && typeof difference.pier === "number",
  },
  {
    title: "A request never ends with the model's own message",
    reason: "Providers refuse that. When a turn starts with nothing new for the model, Pier adds `Continue.`",
    covers: ({ path, pier }) =>
      /^messages.*\[\+\d+:user\]$/.test(path) &&
      isObject(pier) &&
      isDeepStrictEqual(pier.content, [{ type: "text", text: "Continue." }]),
  },
  {
    title: "Every request has a limit on its output",
    reason: "The budget needs one. Where a call to `complete` or `stream` sets no `maxTokens`, Pier sends the model's.",
    covers: ({ path, pi, pier }) =>
      /^request\[\d+\]\.max_completion_tokens$/.test(path) && pi === undefined && pier === MODEL_MAX_TOKENS,
  },
  {
    title: "A compaction's entry has no `details` or `systemMessage`",
    isInherent: true,
    reason: "Pier's summary lists the files in its text, and the prompt is read from the thread's own entries.",
    covers: onlyInPi(
      /(compactionEntry|:compaction\]|(spy_compact|compaction_end)\]\.result)\.(details|systemMessage)$/,
    ),
  },
  {
    title: "A failed call's `result` has `isError`",
    isInherent: true,
    reason: "It always agrees with the `isError` beside it. Pi leaves it out when the tool threw.",
    covers: ({ path, pi, pier }) =>
      path.endsWith("tool_execution_end].result.isError") && pi === undefined && pier === true,
  },
  {
    title: "QuickJS words its own errors",
    reason:
      "On the embedded engine, an error that the language or `JSON.parse` raises has QuickJS's message instead of V8's.",
    covers: ({ pi, pier }) => typeof pi === "string" && inQuickJsWords(pi) === pier,
  },
  {
    title: "Models that Pier cannot call are not listed",
    reason: "`modelRegistry` leaves out the catalog's models whose API Pier lacks, such as those of `openai-codex`.",
    covers: ({ path, pi, pier }) =>
      path.includes("spy_models") && [pi, pier].some((id) => `${id}`.startsWith("openai-codex/")),
  },
  {
    title: "A result is copied when the tool returns it",
    reason: "Pi keeps the extension's own object, so a later change to it alters an earlier result in memory.",
    extensions: ["todo"],
    covers: at(/^(stream.*agent_end|state).*\.details\.todos/),
  },
  {
    title: "The prompt has another length",
    reason: "Each host has its own base prompt, and this extension shows its length.",
    extensions: ["system-prompt-header"],
    covers: ({ pi, pier }) => [pi, pier].every((text) => /^System: \d+ chars$/.test(`${text}`)),
  },
  {
    title: "A spinner shows other frames",
    reason: "A timer drives it, and runs take different times.",
    extensions: ["titlebar-spinner"],
    covers: ({ path, pi, pier }) => path.startsWith("ui") && JSON.stringify([pi, pier]).includes("π - project"),
  },
  {
    title: "An event that a hook causes waits for that hook's event",
    reason:
      "`input`, and the `thinking_level_select` of a change of model, come from the host after the event in progress. In Pi they interrupt it.",
    covers: (difference, all) =>
      at(/:(thinking_level_select|input|queue_update)\]$/)(difference) && isMoved(difference, all),
  },
  {
    title: "A tool's progress may be printed after an entry that followed it",
    reason: "Progress is queued so that it never blocks the tool. `appendEntry` takes effect at once.",
    covers: (difference, all) => at(/^stream.*:tool_execution_update\]$/)(difference) && isMoved(difference, all),
  },
  {
    title: "A custom message's members have their declared types",
    reason: "A missing `customType` becomes an empty string, and `display` a boolean.",
    covers: ({ path, pi, pier }) =>
      (path.endsWith(".customType") && pi === undefined && pier === "") ||
      (path.endsWith(".display") && pier === Boolean(pi)),
  },
  {
    title: "A background agent's end is not recorded",
    reason: "It ends after the session. Pi is still there to write its record, and Pier has exited.",
    extensions: ["@baochunli/pi-collaborating-agents"],
    covers: at(/^files.*collaborating-agents\/runs\/.*\.(status|completedAt|exitCode|outputPreview)$/),
  },
  {
    title: "There is no `powershell` tool",
    isInherent: true,
    reason: "Pier does not run on Windows.",
    covers: onlyInPi(/[.:]powershell\]?$/),
  },
  {
    title: "Usage has fewer members",
    isInherent: true,
    reason:
      "A cost has no `totalFromProvider`, and the usage that a compaction hook returns loses a `reasoning` of 0. Pier has no use for either.",
    covers: (difference) => onlyInPi(/\.(cost\.totalFromProvider|usage\.reasoning)$/)(difference) && !difference.pi,
  },
  {
    title: "Core tools do not ask for strict sampling",
    isInherent: true,
    reason: "Their declarations have no `constrainedSampling`. Arguments are coerced and validated instead.",
    covers: onlyInPi(/:(read|bash|edit|write)\]\.constrainedSampling$/),
  },
];
