// Compares one scenario of one extension between the hosts.

import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DELIBERATE, type Deliberate } from "../deliberate.ts";
import type { Recording, Scenario } from "./cell/protocol.ts";
import { beyondChance, type Difference, differences } from "./compare/differences.ts";
import { uiCallsBeforeReply } from "./compare/facets.ts";
import { normalise } from "./compare/normalise.ts";
import type { Wording } from "./compare/wording.ts";
import { EVIDENCE } from "./paths.ts";
import type { Recorder } from "./recorder.ts";
import type { Subject } from "./subjects.ts";

export interface Trial {
  recorder: Recorder;
  wording: Wording;
  subject?: Subject;
  scenario: Scenario;
}

export interface Outcome {
  scenario: string;
  attempts: number;
  unexplained: Difference[];
  deliberate: Deliberate[];
}

/** Against an instant model, the hosts' own speeds decide where background work lands. A real model outlasts both. */
const PAUSE_MS_BY_ATTEMPT: Record<number, number> = { 3: 500, 4: 1500 };

/** Background work can lose a race in either host, so a scenario that differs runs again in both. */
export async function run(given: Trial, mostAttempts: number): Promise<Outcome> {
  for (let attempt = 1; ; attempt++) {
    const ownPauseMs = PAUSE_MS_BY_ATTEMPT[attempt];
    const trial = ownPauseMs ? { ...given, scenario: { ...given.scenario, ownPauseMs } } : given;
    const outcome = await compare(trial, await trial.recorder.pier(trial.subject, trial.scenario), attempt);
    if (outcome.unexplained.length === 0 || attempt === mostAttempts) return outcome;
  }
}

/** Each attempt has two runs of Pi to itself. The second is made only if the first leaves something unexplained. */
export async function compare(trial: Trial, ofPier: Recording, attempt = 1): Promise<Outcome> {
  const { recorder, wording, subject, scenario } = trial;
  const piAgain = async () => normalise(await recorder.pi(subject, scenario, 2 * attempt), wording);
  const ofPi = await recorder.pi(subject, scenario, 2 * attempt - 1);
  const [pi, pier, earlyUiCalls] = [normalise(ofPi, wording), normalise(ofPier, wording), uiCallsBeforeReply(ofPi)];
  const all = differences(pi, pier);
  const applicable = DELIBERATE.filter(
    ({ extensions, mentions }) =>
      (extensions?.includes(subject?.name ?? "") ?? true) && (mentions?.test(subject?.source ?? "") ?? true),
  );
  const reasonFor = (difference: Difference) => applicable.find(({ covers }) => covers(difference, all, earlyUiCalls));

  const found = all.every(reasonFor) ? all : beyondChance(pi, await piAgain(), pier);
  const unexplained = found.filter((difference) => !reasonFor(difference));
  keepEvidence(trial, unexplained.length > 0 ? { scenario, pi, pier, unexplained } : {});
  const deliberate = [...new Set(found.flatMap((difference) => reasonFor(difference) ?? []))];
  return { scenario: scenario.name, attempts: attempt, unexplained, deliberate };
}

function keepEvidence({ subject, scenario }: Trial, files: Record<string, unknown>): void {
  const folder = join(EVIDENCE, subject?.name ?? "none", scenario.name.replace("/", "command-"));
  rmSync(folder, { recursive: true, force: true });
  for (const [name, value] of Object.entries(files)) {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `${name}.json`), JSON.stringify(value, null, 1));
  }
}
