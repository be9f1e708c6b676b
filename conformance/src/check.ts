// Puts one extension through its scenarios in both hosts.

import { INPUTS } from "../inputs.ts";
import type { Recording } from "./cell/protocol.ts";
import { Wording } from "./compare/wording.ts";
import { PLAIN, scenariosFor, WORDING, withInputs } from "./plan/scenarios.ts";
import { hasRun, type Surface, surfaceOf } from "./plan/surface.ts";
import type { Recorder } from "./recorder.ts";
import type { Subject } from "./subjects.ts";
import { type Outcome, run } from "./trial.ts";

const MOST_ATTEMPTS = 4;

/** What the hosts do without any extension. */
export interface Baseline {
  bare: Recording;
  wording: Wording;
}

export interface Verdict {
  /** Without one, the hosts were compared alone. */
  subject?: Subject;
  engine: string;
  surface: Surface;
  outcomes: Outcome[];
}

/** The extension is of no use as a test. */
export class FailsInPi extends Error {}

export async function baselineOf(recorder: Recorder): Promise<Baseline> {
  const wording = new Wording(await recorder.pi(undefined, WORDING), await recorder.pier(undefined, WORDING));
  return { bare: await recorder.pi(undefined, PLAIN), wording };
}

export async function check(
  recorder: Recorder,
  { bare, wording }: Baseline,
  subject?: Subject,
  only?: string,
): Promise<Verdict> {
  const inputs = INPUTS[subject?.name ?? "none"] ?? {};
  const plain = await recorder.pi(subject, withInputs(PLAIN, inputs));
  if (!hasRun(plain)) throw new FailsInPi(plain.launches[0]?.stderr.replace(/^@.*\n/gm, "").split("\n")[0]);
  const help = subject?.source.includes("registerFlag") ? await recorder.pi(subject) : undefined;
  const surface = surfaceOf(plain, bare, help);

  const outcomes: Outcome[] = [];
  for (const scenario of [PLAIN, ...scenariosFor(surface, inputs, subject?.source)]) {
    if (only !== undefined && scenario.name !== only) continue;
    const hasDiffered = outcomes.some(({ unexplained }) => unexplained.length > 0);
    const trial = { recorder, wording, subject, scenario: withInputs(scenario, inputs) };
    outcomes.push(await run(trial, hasDiffered ? 1 : MOST_ATTEMPTS));
  }
  return { subject, surface, outcomes, engine: subject ? await engineOf(recorder, subject) : "" };
}

async function engineOf(recorder: Recorder, subject: Subject): Promise<string> {
  const [launch] = (await recorder.pier(subject)).launches;
  return /"engine":\s*"(\w+)"/.exec(launch?.stdout ?? "")?.[1] ?? "unknown";
}
