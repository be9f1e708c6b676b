// Every way in which Pier differs from Pi on purpose. docs/conformance.md is generated from this list.

import { isDeepStrictEqual } from "node:util";
import type { Difference } from "./src/compare/differences.ts";
import { isSameError } from "./src/compare/engines.ts";
import { isObject } from "./src/compare/json.ts";
import { EXITED, UNCAUGHT } from "./src/survival.ts";

export interface Deliberate {
  title: string;
  reason: string;
  /** Without this list, it holds for any extension. */
  extensions?: string[];
  /** It holds only for an extension whose code has this in it. */
  mentions?: RegExp;
  /** The hosts differ in this way without any extension, so the report does not mention it. */
  isInherent?: true;
  /** `all` are the differences of its scenario. Pi made `earlyUiCalls` calls to `ctx.ui` before its first reply. */
  covers(difference: Difference, all: Difference[], earlyUiCalls: number): boolean;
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

/** Two texts that are the same but for the figures that `pattern` finds. */
function differOnlyIn(pattern: RegExp, { pi, pier }: Difference): boolean {
  return typeof pi === "string" && typeof pier === "string" && pi.replace(pattern, "#") === pier.replace(pattern, "#");
}

const SECONDS = /\d+(\.\d+)?(?= ?(s|secs?|seconds?)\b)/g;
const RATE = /(?<![a-z])(tok(ens)?\/s(ec)?|t\/s|TPS)\b/i;
/** The members of a tool's result that Pi's types have. */
const RESULT_MEMBER = /\.(content|details|structuredContent|usage|terminate|isError)$/;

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
    reason: "It holds the current prompt and tools. Pi also shows each later change where it happened.",
    covers: ({ path, pi, pier }) =>
      path.endsWith("context_with_system].roles") && `${pi}`.replace(/(?<=system.*) system/g, "") === pier,
  },
  {
    title: "Estimates of tokens differ",
    isInherent: true,
    reason: "Pier counts 3 bytes as a token, and its prompt and core tools are shorter.",
    covers: (difference) =>
      at(/\.(tokensBefore|estimatedTokensAfter)$/)(difference) && typeof difference.pier === "number",
  },
  {
    title: "The first request has another size",
    reason:
      "Until the first reply brings the provider's count, `getContextUsage()` estimates it, and Pier's prompt is shorter.",
    mentions: /getContextUsage/,
    covers: (difference, _, earlyUiCalls) =>
      Number(difference.path.match(/^ui\[(\d+):/)?.[1]) < earlyUiCalls && differOnlyIn(/\b[\d.,]*\dk?\b/g, difference),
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
    title: "A hook cannot raise the limit on a request's output",
    reason: "The budget has been reserved by then, so the limit is put back.",
    mentions: /before_provider_request/,
    covers: ({ path, pi, pier }) =>
      /^request\[\d+\]\.max_(completion_)?tokens$/.test(path) &&
      Number(pi) > MODEL_MAX_TOKENS &&
      pier === MODEL_MAX_TOKENS,
  },
  {
    title: "`context` handlers do not get an aborted reply",
    reason: "Neither host sends one to the model. Pi drops it after the handlers, and Pier before.",
    mentions: /ctx\.abort\(|\.compact\(/,
    covers: ({ path, pi, pier }) => {
      const roles = `${pi}`
        .replace(/(?<=system.*) system/g, "")
        .replace(/ assistant(?= user| custom)/g, "(?: assistant)?");
      return /:context(_with_system)?\]\.roles$/.test(path) && new RegExp(`^${roles}$`).test(`${pier}`);
    },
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
    title: "A call's `result` has `isError` just if it failed",
    isInherent: true,
    reason:
      "It always agrees with the `isError` beside it. Pi leaves it out when the tool threw, and has `false` if the tool gave that.",
    covers: ({ path, pi, pier }) =>
      path.endsWith("tool_execution_end].result.isError") &&
      (pi === undefined ? pier === true : !pi && pier === undefined),
  },
  {
    title: "A call's `result` has only the members of Pi's type",
    reason:
      "In Pi the others show in `tool_execution_end`, and reach neither the model nor the session. A missing `content` is empty.",
    covers: (difference) =>
      (onlyInPi(/tool_execution_end\]\.result\.\w+$/)(difference) && !at(RESULT_MEMBER)(difference)) ||
      (at(/(tool_execution_end\]\.result|tool_result\])\.content$/)(difference) &&
        isDeepStrictEqual([difference.pi, difference.pier], [undefined, []])) ||
      (at(/tool_execution_end\]\.result$/)(difference) &&
        typeof difference.pi === "string" &&
        isDeepStrictEqual(difference.pier, { content: [] })),
  },
  {
    title: "QuickJS words its own errors",
    reason:
      "On the embedded engine, an error that the language or `JSON.parse` raises has QuickJS's message instead of V8's.",
    covers: ({ pi, pier }) => typeof pi === "string" && typeof pier === "string" && isSameError(pi, pier),
  },
  {
    title: "An error that nothing catches is only reported",
    reason:
      "It kills Pi. The suite then runs Pi with a listener for such errors, and compares the message and all that follows.",
    covers: ({ path, pi, pier }) =>
      path.startsWith("errors") &&
      `${pi}`.startsWith(UNCAUGHT) &&
      isSameError(`${pi}`.slice(UNCAUGHT.length), `${pier}`.match(/^Extension error \(.+?\): (.*)/s)?.[1] ?? ""),
  },
  {
    title: "`process.exit` throws",
    reason: "It ends Pi. The suite then runs Pi with one that throws there too, and compares all that follows.",
    covers: ({ pi, pier }) =>
      typeof pi === "string" && pi.replace(EXITED, "An extension cannot end Pier with process.exit") === pier,
  },
  {
    title: "A change of tools may leave the prompt's rules as they are",
    isInherent: true,
    reason:
      "Each host has its own rules for the core tools. A section with nothing but those may change in one host alone.",
    covers: ({ path, pi, pier }) =>
      path.endsWith(".sections.rules") &&
      [pi, pier].every((text) => text === undefined || text === "<rules>\n</rules>"),
  },
  {
    title: "A run that an extension stops ends with a `run_report`",
    reason: "`--mode json` has that record for each run without an answer, since Pi's events do not give the cause.",
    covers: ({ path, pier }) =>
      /^stream\[\+\d+:run_report\]$/.test(path) && JSON.stringify(pier).includes("an extension stopped the run"),
  },
  {
    title: "Measured times differ",
    reason:
      "An extension that reads the clock gets other figures in seconds. One that shows tokens per second does so with other rates, and as often as the clock lets it.",
    mentions: /Date\.now|performance\.now|hrtime/,
    covers: (difference) =>
      (!at(/^(prompt|tools|request)/)(difference) && differOnlyIn(SECONDS, difference)) ||
      (difference.path.startsWith("ui") &&
        [difference.pi, difference.pier].every((shown) => shown === undefined || RATE.test(JSON.stringify(shown)))),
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
    title: "No tool asks for strict sampling",
    isInherent: true,
    reason:
      "Declarations have no `constrainedSampling`, which copies of Pi's core tools bring along. Arguments are coerced and validated instead.",
    covers: onlyInPi(/\.toolsAdded\[[^\]]+\]\.constrainedSampling$/),
  },
];
