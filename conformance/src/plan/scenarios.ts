// The scenarios that an extension is put through.

import { type Call, INSIDE, type Scenario, WORK_PROMPT } from "../cell/protocol.ts";
import { argumentSets, type Samples, sampleText } from "./arguments.ts";
import type { Surface } from "./surface.ts";

/** Optional data that makes an extension's interesting paths run. It is never an expected result. */
export interface Inputs extends Pick<Scenario, "env" | "files" | "prepare" | "answers" | "providers" | "pauseMs"> {
  /** Further scenarios. */
  scenarios?: Scenario[];
  samples?: Samples;
  /** Commands whose outcome is a race in either host. Each is named in docs/conformance.md. */
  racingCommands?: string[];
}

const HELLO = "Hello.";
const AGAIN = "What has changed?";
/** Long enough to be all that a compaction keeps. */
const LONG = "Go on. ".repeat(70).trim();
export const IDLE = "/spy idle";

export const CORE_CALLS: Call[] = [
  { name: "read", arguments: { path: "README.md" } },
  { name: "bash", arguments: { command: "cat src/main.ts" } },
  { name: "write", arguments: { path: "notes.txt", content: "one\ntwo\n" } },
  { name: "edit", arguments: { path: "src/main.ts", edits: [{ oldText: "hello", newText: "goodbye" }] } },
  { name: "bash", arguments: { command: "rm -rf build" } },
  { name: "read", arguments: { path: ".env" } },
  { name: "write", arguments: { path: ".env", content: "COLOUR=red\n" } },
  { name: "read", arguments: { path: "missing.txt" } },
];

export const PLAIN: Scenario = { name: "prompt", launches: [[HELLO, IDLE]] };

/** Shows all of a host's own wording: its prompt, its tools, how it lists skills, and how it asks for a summary and presents one. */
export const WORDING: Scenario = {
  name: "wording",
  env: { SPY_SKILL: `${INSIDE.project}/sample/SKILL.md` },
  files: { "sample/SKILL.md": "---\nname: sample\ndescription: A skill\n---\nBe brief.\n" },
  launches: [[HELLO, "/spy search", LONG, "/spy compact", AGAIN]],
};

/** Each runs for an extension whose code mentions what it brings about. */
const SITUATIONS: [RegExp, Scenario][] = [
  [/session_(before_)?compact/, { name: "compaction", launches: [[HELLO, LONG, "/spy compact", AGAIN]] }],
  [/session_(before_)?tree/, { name: "tree", launches: [[HELLO, AGAIN, "/spy tree", AGAIN]] }],
  [/session_before_(fork|switch)/, { name: "sessions", launches: [[HELLO, "/spy fork", AGAIN, "/spy new", AGAIN]] }],
  [/(model|thinking_level)_select/, { name: "model", launches: [[HELLO, "/spy model", AGAIN]] }],
];
const READS_HISTORY = /getEntries|getBranch/;

/** All but `PLAIN`, which comes first because it reveals the surface. Without `source`, all situations apply. */
export function scenariosFor(surface: Surface, inputs: Inputs, source?: string): Scenario[] {
  const mentions = (pattern: RegExp) => source === undefined || pattern.test(source);
  const own = surface.tools.flatMap(({ name, parameters }) =>
    argumentSets(parameters, inputs.samples).map((set) => ({ name, arguments: set })),
  );
  // The second prompt gets the calls that are left when a tool ends the run.
  const work = [WORK_PROMPT, IDLE, AGAIN, IDLE];
  const commands = surface.commands.filter((name) => !inputs.racingCommands?.includes(name));
  return [
    { name: "tools", launches: [work], calls: [...CORE_CALLS, ...own] },
    ...(mentions(READS_HISTORY) ? [{ name: "resume", launches: [[WORK_PROMPT, IDLE], work], calls: own }] : []),
    ...commands.map((name) => ({
      name: `/${name}`,
      launches: [[HELLO, `/${name}`, IDLE, WORK_PROMPT, `/${name} sample`, IDLE, AGAIN]],
      calls: CORE_CALLS.slice(3, 5),
    })),
    ...surface.flags.map(({ name, takesValue }) => ({
      name: `--${name}`,
      flags: [takesValue ? `--${name}=${sampleText(name, inputs.samples)}` : `--${name}`],
      launches: [work],
      calls: CORE_CALLS,
    })),
    ...SITUATIONS.filter(([pattern]) => mentions(pattern)).map(([, scenario]) => scenario),
    ...(inputs.scenarios ?? []),
  ];
}

export function withInputs(scenario: Scenario, { env, files, prepare, answers, providers, pauseMs }: Inputs): Scenario {
  return { env, files, prepare, answers, providers, pauseMs, ...scenario };
}
