// Runs extensions in Pi and in Pier, and compares what happens. See docs/conformance.md.

import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { DELIBERATE } from "../deliberate.ts";
import { baselineOf, check, FailsInPi, type Verdict } from "./check.ts";
import { writePage } from "./page.ts";
import { EVIDENCE, PIER } from "./paths.ts";
import { Recorder } from "./recorder.ts";
import { describe, matches, summary } from "./report.ts";
import { knownSubjects, type Subject, subjectAt } from "./subjects.ts";

const { values: options, positionals: names } = parseArgs({
  allowPositionals: true,
  options: {
    write: { type: "boolean" },
    scenario: { type: "string" },
    jobs: { type: "string", default: `${availableParallelism()}` },
  },
});

function fail(message: string): never {
  console.error(`error: ${message}`);
  process.exit(2);
}

/** `none` compares the hosts without an extension. */
function chosenSubjects(): (() => Subject | undefined)[] {
  const known = new Map<string, () => Subject | undefined>([["none", () => undefined], ...knownSubjects()]);
  if (names.length === 0) return [...known.values()];
  return names.map(
    (name) =>
      known.get(name) ??
      (existsSync(name)
        ? () => subjectAt(name)
        : fail(`${name} is no path, and none of: ${[...known.keys()].join(" ")}`)),
  );
}

async function checkAll(queue: (() => Subject | undefined)[]): Promise<Verdict[]> {
  using first = new Recorder();
  const baseline = await baselineOf(first);
  const verdicts: Verdict[] = [];
  async function work(): Promise<void> {
    using recorder = new Recorder();
    for (let next = queue.shift(); next; next = queue.shift()) {
      const subject = next();
      try {
        const verdict = await check(recorder, baseline, subject, options.scenario);
        verdicts.push(verdict);
        console.log(describe(verdict));
      } catch (error) {
        if (!(error instanceof FailsInPi)) throw error;
        console.log(`UNFIT  ${subject?.name} does not run in Pi: ${error.message}`);
        process.exitCode = 1;
      }
    }
  }
  await Promise.all(Array.from({ length: Number(options.jobs) }, work));
  return verdicts;
}

if (!existsSync(PIER)) fail(`there is no ${PIER}: build it, or set PIER_BIN`);
if (!(Number(options.jobs) >= 1)) fail("--jobs takes a positive number");
const isWhole = names.length === 0 && options.scenario === undefined;
if (options.write && !isWhole) fail("--write needs the whole suite");
const verdicts = await checkAll(chosenSubjects());
if (verdicts.every(({ outcomes }) => outcomes.length === 0)) fail("no scenario ran");
console.log(summary(verdicts));
if (options.write) writePage(verdicts);
if (isWhole) {
  const met = new Set(verdicts.flatMap(({ outcomes }) => outcomes.flatMap(({ deliberate }) => deliberate)));
  for (const { title } of new Set(DELIBERATE).difference(met)) {
    console.log(`note   a deliberate difference did not occur in this run: ${title}`);
  }
}
if (!verdicts.every(matches)) {
  console.log(`Both sides of each difference are under ${EVIDENCE}.`);
  process.exitCode = 1;
}
