// What is printed.

import type { Json } from "./cell/protocol.ts";
import type { Verdict } from "./check.ts";
import type { Difference } from "./compare/differences.ts";

const MOST_SHOWN = 12;
const WIDTH = 200;

export function matches({ outcomes, engine }: Verdict): boolean {
  return engine !== "unknown" && outcomes.every(({ unexplained }) => unexplained.length === 0);
}

/** One line, and then each kind of difference once. */
export function describe(verdict: Verdict): string {
  const { subject, engine, outcomes } = verdict;
  const differing = outcomes.filter(({ unexplained }) => unexplained.length > 0).length;
  const name = subject ? `${subject.name} (engine: ${engine})` : "no extension";
  const title = `${matches(verdict) ? "match " : "DIFFER"} ${name}, ${outcomes.length - differing} of ${outcomes.length} scenarios`;
  const all = outcomes.flatMap(({ scenario, unexplained }) =>
    unexplained.map((difference) => ({ scenario, difference })),
  );
  const kinds = Map.groupBy(all, ({ difference: { pi, pier } }) => excerpts(pi, pier).join());
  const shown = [...kinds.values()]
    .slice(0, MOST_SHOWN)
    .flatMap(([first]) => (first ? show(first.scenario, first.difference) : []));
  const retried = outcomes.filter(({ attempts, unexplained }) => attempts > 1 && unexplained.length === 0);
  const notes = retried.map(({ scenario, attempts }) => `  ${scenario}: matched at attempt ${attempts}`);
  const excused = new Set(outcomes.flatMap(({ deliberate }) => deliberate.filter(({ isInherent }) => !isInherent)));
  return [
    title,
    ...notes,
    ...Array.from(excused, ({ title }) => `  deliberate: ${title}`),
    ...shown,
    ...(kinds.size > MOST_SHOWN ? [`  and ${kinds.size - MOST_SHOWN} more`] : []),
  ].join("\n");
}

function show(scenario: string, { path, pi, pier }: Difference): string[] {
  const [left, right] = excerpts(pi, pier);
  return [`  ${scenario}: ${path}`, `      Pi:   ${left}`, `      Pier: ${right}`];
}

/** Both values from shortly before the place where they part. */
function excerpts(pi?: Json, pier?: Json): string[] {
  const [left = "nothing", right = "nothing"] = [JSON.stringify(pi), JSON.stringify(pier)];
  let same = 0;
  while (same < left.length && left[same] === right[same]) same++;
  const start = Math.max(0, same - WIDTH / 4);
  return [left, right].map((text) => (start > 0 ? "…" : "") + text.slice(start, start + WIDTH));
}

export function summary(verdicts: Verdict[]): string {
  const groups = Map.groupBy(verdicts, ({ subject }) => subject?.kind);
  groups.delete(undefined);
  const lines = Array.from(groups, ([kind, group]) => {
    const matching = group.filter(matches);
    const embedded = matching.filter(({ engine }) => engine === "embedded");
    return `${matching.length} of ${group.length} ${kind}s match Pi, ${embedded.length} of them on the embedded engine.`;
  });
  return lines.join("\n");
}
