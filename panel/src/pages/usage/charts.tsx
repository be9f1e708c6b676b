import { Button, Group, Stack, Text } from "@mantine/core";
import { useState } from "react";
import type { Schemas } from "../../api/client";
import { counted, dollars } from "../../format";
import { Section } from "../../parts/Page";
import { Track } from "../../parts/Stats";

const DAY_MS = 86_400_000;
const MOST_DAYS = 180;
const FIRST_SHARES = 8;
const DATE = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

/** Every day of the period, with those on which nothing was spent. */
function daysOf({ byDay, start, asOf, period }: Schemas["UsageReport"]) {
  const spent = new Map(byDay.map(({ name, accountedUsd }) => [Date.parse(name), accountedUsd]));
  const now = new Date(asOf);
  const last = Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + 1, 0);
  const end = period === "month" ? last : Date.parse(asOf.slice(0, 10));
  const first = start ? Date.parse(start) : Math.min(end - 13 * DAY_MS, ...spent.keys());
  const length = Math.min(MOST_DAYS, (end - first) / DAY_MS + 1);
  return Array.from({ length }, (_, at) => end - (length - 1 - at) * DAY_MS).map((day) => ({
    date: DATE.format(day),
    cost: spent.get(day) ?? 0,
  }));
}

/** The next number that suits the top of an axis. */
function roundAbove(most: number): number {
  const unit = 10 ** Math.floor(Math.log10(most));
  return unit * ([2, 3, 4, 6, 8].find((step) => step * unit > most) ?? 10);
}

export function Days({ report, budget }: { report: Schemas["UsageReport"]; budget?: number }) {
  const days = daysOf(report);
  const allowance = budget === undefined ? undefined : budget / days.length;
  const top = roundAbove(Math.max(0.001, allowance ?? 0, ...days.map(({ cost }) => cost)));
  const described = days.filter(({ cost }) => cost > 0).map(({ date, cost }) => `${date}: ${dollars(cost)}`);
  const legend = allowance !== undefined && `The dashed line is the budget spread evenly: ${dollars(allowance)} a day.`;
  return (
    <Section title="By day" about={legend || (days.length === MOST_DAYS && `The last ${MOST_DAYS} days.`)}>
      <Group gap="xs" align="start" wrap="nowrap" fz="xs" c="dimmed">
        <Stack h={198} mt={-9} justify="space-between" ta="right" className="figure" aria-hidden>
          {[1, 0.5, 0].map((part) => (
            <span key={part}>{dollars(top * part)}</span>
          ))}
        </Stack>
        <Stack gap={6} flex={1} miw={0}>
          <div className="columns" role="img" aria-label={`Cost by day. ${described.join(", ")}`}>
            {days.map(({ date, cost }) => (
              <div
                key={date}
                className="column"
                title={`${date}: ${dollars(cost)}`}
                style={{ height: `${(100 * cost) / top}%`, minHeight: cost > 0 ? 2 : 0 }}
              />
            ))}
            {allowance !== undefined && <div className="limit" style={{ bottom: `${(100 * allowance) / top}%` }} />}
          </div>
          <Group justify="space-between" aria-hidden>
            {[0, days.length >> 1, -1].map((at) => (
              <span key={at}>{days.at(at)?.date}</span>
            ))}
          </Group>
        </Stack>
      </Group>
    </Section>
  );
}

interface SharesProps {
  title: string;
  rows: Schemas["NamedCosts"][];
  budget?: number;
  nameOf(name: string): string;
}

export function Shares({ title, rows, budget, nameOf }: SharesProps) {
  const [isWhole, setWhole] = useState(false);
  const sorted = rows.toSorted((a, b) => b.accountedUsd - a.accountedUsd);
  const total = rows.reduce((sum, row) => sum + row.accountedUsd, 0);
  return (
    <Section title={title}>
      {sorted.slice(0, isWhole ? undefined : FIRST_SHARES).map(({ name, accountedUsd, calls }) => (
        <Stack key={name} gap={4}>
          <Group justify="space-between" wrap="nowrap">
            <Text truncate>{nameOf(name)}</Text>
            <Text fw={600} className="figure">
              {dollars(accountedUsd)}
            </Text>
          </Group>
          <Track share={accountedUsd / total} />
          <Text size="xs" c="dimmed">
            {counted(calls, "request")}
            {!!budget && ` · ${((100 * accountedUsd) / budget).toFixed(1)}% of the month's budget`}
          </Text>
        </Stack>
      ))}
      {!isWhole && rows.length > FIRST_SHARES && (
        <Button variant="default" size="xs" w="fit-content" onClick={() => setWhole(true)}>
          Show all {rows.length}
        </Button>
      )}
    </Section>
  );
}
