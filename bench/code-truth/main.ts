// Code Truth beside CodeGraph: the time to index Effect's source, who ranks a definition first, and how both scale.

import { appendFileSync, cpSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { codegraph, indexWithCodegraph, PACKAGES, type Place, pier, type Session } from "./contenders.ts";
import { type Definition, definitions, sample } from "./definitions.ts";

const ROUNDS = Number(process.env.PIER_BENCH_ROUNDS ?? 3);
const [SAMPLE, SEED] = [200, 20_240_229];

const QUERIES: [label: string, tool: string, input: (definition: Definition) => Record<string, unknown>][] = [
  ["`search_code`, a name", "search_code", ({ name }) => ({ query: name })],
  ["`search_code`, text", "search_code", ({ name }) => ({ query: `return ${name}(` })],
  ["`get_symbol_source`", "get_symbol_source", ({ name, file }) => ({ symbol: name, file })],
  ["`get_code_context`", "get_code_context", (it) => ({ question: `How does ${it.container} use ${it.name}?` })],
  ["`get_file_excerpt`", "get_file_excerpt", ({ file, spans }) => ({ file, offset: spans[0]?.[0] })],
];

const quantile = (samples: number[], share: number) =>
  samples.toSorted((a, b) => a - b)[Math.floor(share * samples.length)] ?? Number.NaN;
const median = (samples: number[]) => quantile(samples, 0.5);
const seconds = (ms: number) => `${(ms / 1000).toFixed(2)} s`;
const row = (...cells: unknown[]) => console.log(`| ${cells.join(" | ")} |`);
const table = (...cells: string[]) =>
  console.log(`\n| ${cells.join(" | ")} |\n|---|${"--:|".repeat(cells.length - 1)}`);

const isAt = (definition: Definition, place?: Place) =>
  place?.file === definition.file &&
  definition.spans.some(([first, last]) => first <= place.line && place.line <= last);

/** How often the first result is right, for each way of asking. */
async function ranking(session: Session, chosen: Definition[], all: Definition[]) {
  const counts = { exact: 0, namesake: 0, qualified: 0 };
  for (const definition of chosen) {
    const { name } = definition;
    const place = await session.first(name);
    counts.exact += Number(isAt(definition, place));
    counts.namesake += Number(all.some((other) => other.name === name && isAt(other, place)));
    counts.qualified += Number(isAt(definition, await session.first(session.qualify(definition))));
  }
  await session.close();
  return counts;
}

/** The median and the 95th percentile of each of the queries. */
async function latencies(session: Session, chosen: Definition[]) {
  const cells = [];
  for (const [, tool, input] of QUERIES) {
    const times = [];
    for (const definition of chosen) {
      const began = performance.now();
      await session.call(tool, input(definition));
      times.push(performance.now() - began);
    }
    cells.push(`${median(times).toFixed(1)} / ${quantile(times, 0.95).toFixed(1)} ms`);
  }
  await session.close();
  return cells;
}

const scratch = mkdtempSync(join(tmpdir(), "pier-bench-"));
try {
  const copy = (name: string, folders: string[]) => {
    for (const folder of folders)
      cpSync(join(PACKAGES, "effect/src"), join(scratch, name, folder), { recursive: true });
    mkdirSync(join(scratch, `${name}-home`));
    return [join(scratch, name), join(scratch, `${name}-home`)] as const;
  };
  const [ours, theirs] = [copy("pier", ["src"]), copy("codegraph", ["src"])];
  const tenfold = copy("tenfold", ["src", ...Array.from({ length: 9 }, (_, index) => `src${index}`)]);

  const timed = async (started: ReturnType<typeof pier>) => {
    await (await started).close();
    return (await started).ms;
  };
  const [peer, once, refreshed, tenTimes]: [number[], number[], number[], number[]] = [[], [], [], []];
  for (let round = 0; round < ROUNDS; round++) {
    peer.push(indexWithCodegraph(...theirs));
    once.push(await timed(pier(...ours)));
    appendFileSync(join(ours[0], "src/Option.ts"), "\n");
    refreshed.push(await timed(pier(...ours, true)));
    tenTimes.push(await timed(pier(...tenfold)));
  }
  const ratio = (a: number[], b: number[]) => `${(median(a) / median(b)).toFixed(1)}×`;
  console.log(`On ${availableParallelism()} cores.`);
  table("Indexing", "CodeGraph", "Pier", "Ratio");
  row("From nothing", seconds(median(peer)), seconds(median(once)), `${ratio(peer, once)} faster`);
  row("After one file changed", "", seconds(median(refreshed)), "");
  row("Ten times the code", "", seconds(median(tenTimes)), `${ratio(tenTimes, once)} the time`);

  const all = definitions(ours[0]);
  const chosen = sample(all, SAMPLE, SEED);
  const their = await ranking(await codegraph(...theirs), chosen, all);
  const our = await ranking(await pier(...ours, true), chosen, all);
  table(`First result, of ${SAMPLE} among ${all.length} definitions`, "CodeGraph", "Pier");
  row("By `name`: the sampled definition", their.exact, our.exact);
  row("By `name`: any definition of that name", their.namesake, our.namesake);
  row("With its place: the sampled definition", their.qualified, our.qualified);

  const small = await latencies(await pier(...ours, true), chosen);
  const large = await latencies(await pier(...tenfold, true), chosen);
  table("Pier's queries, median / 95th percentile", "Effect", "Ten times the code");
  for (const [index, [label]] of QUERIES.entries()) row(label, small[index], large[index]);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
