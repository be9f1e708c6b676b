// The generated parts of docs/conformance.md.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DELIBERATE } from "../deliberate.ts";
import type { Verdict } from "./check.ts";
import { REPOSITORY } from "./paths.ts";
import { matches, summary } from "./report.ts";

const PAGE = join(REPOSITORY, "docs/conformance.md");

export function writePage(verdicts: Verdict[]): void {
  const parts = { summary: summary(verdicts), deliberate: deliberateTable(), results: resultTable(verdicts) };
  const fill = (_: string, name: keyof typeof parts) => `<!-- ${name} -->\n${parts[name]}\n<!-- end -->`;
  writeFileSync(PAGE, readFileSync(PAGE, "utf8").replace(/<!-- (\w+) -->.*?<!-- end -->/gs, fill));
}

function table(head: string[], rows: string[][]): string {
  return [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

function deliberateTable(): string {
  const rows = DELIBERATE.map(({ title, reason, extensions, mentions }) => {
    const having =
      mentions &&
      `Those whose code has ${mentions.source
        .replaceAll("\\", "")
        .split("|")
        .map((text) => `\`${text}\``)
        .join(" or ")}`;
    return [title, reason, extensions?.join(", ") ?? having ?? "Any"];
  });
  return table(["Difference", "Detail and reason", "Extensions"], rows);
}

function resultTable(verdicts: Verdict[]): string {
  const order = ({ subject }: Verdict) => `${subject?.kind} ${subject?.name}`;
  const rows = verdicts
    .filter(({ subject }) => subject)
    .sort((a, b) => (order(a) < order(b) ? -1 : 1))
    .map((verdict) => [`\`${verdict.subject?.name}\``, verdict.engine, exercised(verdict), result(verdict)]);
  return table(["Extension", "Engine", "Run, besides a prompt and the core tools", "Result"], rows);
}

function exercised({ surface, outcomes }: Verdict): string {
  const counts = Object.entries(surface).filter(([, items]) => items.length > 0);
  const others = outcomes.map(({ scenario }) => scenario).filter((name) => !/^(prompt$|tools$|\/|--)/.test(name));
  return [
    ...counts.map(([kind, { length }]) => `${length} ${length === 1 ? kind.slice(0, -1) : kind}`),
    ...others,
  ].join(", ");
}

function result(verdict: Verdict): string {
  if (!matches(verdict)) {
    const differing = verdict.outcomes.filter(({ unexplained }) => unexplained.length > 0);
    return `**Differs** in ${differing.map(({ scenario }) => `\`${scenario}\``).join(", ")}`;
  }
  const own = new Set(verdict.outcomes.flatMap(({ deliberate }) => deliberate.filter(({ extensions }) => extensions)));
  return ["Matches", ...Array.from(own, ({ title }) => `*${title}*`)].join(", but: ");
}
