// Negative controls: each kind of comparison must notice an extension that behaves differently in Pier.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { type Scenario, WORK_PROMPT } from "../src/cell/protocol.ts";
import { baselineOf } from "../src/check.ts";
import { Recorder } from "../src/recorder.ts";
import { subjectAt } from "../src/subjects.ts";
import { compare } from "../src/trial.ts";

const SCENARIO: Scenario = {
  name: "control",
  launches: [[WORK_PROMPT, "/act"]],
  calls: [{ name: "probe", arguments: { text: "sample" } }],
};

/** Where each divergence must show. */
const EXPECTED = {
  place: /^prompt/,
  schema: /^tools.*probe.*description$/,
  result: /^messages.*tool\]\.content$/,
  payload: /^request.*user$/,
  details: /^events.*tool_result.*kept$/,
  order: /^stream.*(entry_appended|session_info_changed)\]$/,
  notice: /^ui.*notify/,
  error: /^errors/,
  start: /^status/,
  entry: /^state.*entries.*data$/,
  name: /^state\[0\]\.name$/,
  loadout: /^state.*activeTools/,
  thinking: /^state\[0\]\.thinkingLevel$/,
  file: /^files.*README/,
  log: /^files.*log-/,
  crash: /^errors/,
  commit: /^git$/,
};

const recorder = new Recorder();
const { wording } = await baselineOf(recorder);
const subject = subjectAt(`${import.meta.dirname}/divergent.ts`);
after(() => recorder[Symbol.dispose]());

async function pathsWith(DIVERGE: string): Promise<string[]> {
  const recording = await recorder.pier(subject, { ...SCENARIO, env: { DIVERGE } });
  const { unexplained } = await compare({ recorder, wording, subject, scenario: SCENARIO }, recording);
  return unexplained.map(({ path }) => path);
}

test("the same behaviour matches, though a part of it is left to chance", async () => {
  assert.deepEqual(await pathsWith(""), []);
});

for (const [respect, place] of Object.entries(EXPECTED)) {
  test(`a difference in the ${respect} is noticed`, async () => {
    const paths = await pathsWith(respect);
    assert.ok(
      paths.some((path) => place.test(path)),
      `only at: ${paths.join(", ")}`,
    );
  });
}
