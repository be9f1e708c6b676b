// Puts one extension through its scenarios in both hosts.

import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { DELIBERATE, type Deliberate } from "../deliberate.ts";
import { INPUTS } from "../inputs.ts";
import type { Recording, Scenario } from "./cell/protocol.ts";
import { beyondChance, type Difference, differences } from "./compare/differences.ts";
import { normalise } from "./compare/normalise.ts";
import { Wording } from "./compare/wording.ts";
import { EVIDENCE } from "./paths.ts";
import { PLAIN, scenariosFor, WORDING, withInputs } from "./plan/scenarios.ts";
import { hasRun, type Surface, surfaceOf } from "./plan/surface.ts";
import type { Recorder } from "./recorder.ts";
import type { Subject } from "./subjects.ts";

const MOST_ATTEMPTS = 4;

/** What the hosts do without any extension. */
export interface Baseline {
  bare: Recording;
  wording: Wording;
}

export interface Outcome {
  scenario: string;
  attempts: number;
  unexplained: Difference[];
  deliberate: Deliberate[];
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
  baseline: Baseline,
  subject?: Subject,
  only?: string,
): Promise<Verdict> {
  const inputs = INPUTS[subject?.name ?? "none"] ?? {};
  const plain = await recorder.pi(subject, withInputs(PLAIN, inputs));
  if (!hasRun(plain)) throw new FailsInPi(plain.launches[0]?.stderr.replace(/^@.*\n/gm, "").split("\n")[0]);
  const help = subject?.source.includes("registerFlag") ? await recorder.pi(subject) : undefined;
  const surface = surfaceOf(plain, baseline.bare, help);

  const outcomes: Outcome[] = [];
  for (const scenario of [PLAIN, ...scenariosFor(surface, inputs, subject?.source)]) {
    if (only !== undefined && scenario.name !== only) continue;
    outcomes.push(await attempt(recorder, baseline, subject, withInputs(scenario, inputs)));
  }
  return { subject, surface, outcomes, engine: subject ? await engineOf(recorder, subject) : "" };
}

/** Background work can lose a race in either host. A difference stands once it comes twice, or in every attempt. */
async function attempt(
  recorder: Recorder,
  baseline: Baseline,
  subject: Subject | undefined,
  scenario: Scenario,
): Promise<Outcome> {
  let earlier: Difference[] = [];
  for (let number = 1; ; number++) {
    const outcome = await compare(
      recorder,
      baseline,
      subject,
      scenario,
      await recorder.pier(subject, scenario),
      number,
    );
    const { unexplained } = outcome;
    if (unexplained.length === 0 || number === MOST_ATTEMPTS || isDeepStrictEqual(unexplained, earlier)) return outcome;
    earlier = unexplained;
  }
}

/** Each attempt has two runs of Pi to itself. */
export async function compare(
  recorder: Recorder,
  { wording }: Baseline,
  subject: Subject | undefined,
  scenario: Scenario,
  recording: Recording,
  attempts = 1,
): Promise<Outcome> {
  const takeOfPi = async (take: number) => normalise(await recorder.pi(subject, scenario, take), wording);
  const [pi, pier] = [await takeOfPi(2 * attempts - 1), normalise(recording, wording)];
  const all = differences(pi, pier);
  const reasonFor = (difference: Difference) =>
    DELIBERATE.find(
      ({ extensions, covers }) => (extensions?.includes(subject?.name ?? "") ?? true) && covers(difference, all),
    );

  let found = all;
  if (!found.every(reasonFor)) {
    found = beyondChance(pi, await takeOfPi(2 * attempts), pier);
  }
  const unexplained = found.filter((difference) => !reasonFor(difference));
  const folder = join(EVIDENCE, subject?.name ?? "none", scenario.name.replace("/", "command-"));
  rmSync(folder, { recursive: true, force: true });
  if (unexplained.length > 0) {
    mkdirSync(folder, { recursive: true });
    for (const [name, value] of Object.entries({ scenario, pi, pier, unexplained })) {
      writeFileSync(join(folder, `${name}.json`), JSON.stringify(value, null, 1));
    }
  }
  return {
    scenario: scenario.name,
    attempts,
    unexplained,
    deliberate: [...new Set(found.flatMap((one) => reasonFor(one) ?? []))],
  };
}

async function engineOf(recorder: Recorder, subject: Subject): Promise<string> {
  const [launch] = (await recorder.pier(subject)).launches;
  return /"engine":\s*"(\w+)"/.exec(launch?.stdout ?? "")?.[1] ?? "unknown";
}
