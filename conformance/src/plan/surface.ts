// What an extension offers, learned from running it in Pi.

import type { Recording } from "../cell/protocol.ts";
import { spied } from "../compare/facets.ts";
import type { Schema } from "./arguments.ts";

export interface Surface {
  /** New tools, and core tools that were replaced. */
  tools: { name: string; parameters: Schema }[];
  commands: string[];
  flags: { name: string; takesValue: boolean }[];
}

interface State {
  tools: Surface["tools"];
  commands: { name: string }[];
}

/** `plain` and `bare` are a prompt with and without the extension. `help` is Pi's `--help` with it. */
export function surfaceOf(plain: Recording, bare: Recording, help?: Recording): Surface {
  const [state, before] = [stateOf(plain), stateOf(bare)];
  const added = <T>(pick: (state: State) => T[]) => {
    const old = new Set(pick(before).map((item) => JSON.stringify(item)));
    return pick(state).filter((item) => !old.has(JSON.stringify(item)));
  };
  const output = help?.launches.map(({ stdout, stderr }) => stdout + stderr).join("") ?? "";
  const flags = output.split("Extension CLI Flags:")[1]?.split("\n\n")[0] ?? "";
  return {
    tools: added(({ tools }) => tools),
    commands: added(({ commands }) => commands).map(({ name }) => name),
    flags: Array.from(flags.matchAll(/^ {2}--([\w:.-]+)( <value>)?/gm), ([, name = "", value]) => ({
      name,
      takesValue: value !== undefined,
    })),
  };
}

export function hasRun(recording: Recording): boolean {
  return spied(recording, "state").length > 0;
}

function stateOf(recording: Recording): State {
  return spied(recording, "state").at(-1) as unknown as State;
}
