import { Anchor, SegmentedControl, SimpleGrid, Text } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import { ChartColumn } from "lucide-react";
import { Link } from "wouter";
import { queries, type Schemas } from "../../api/client";
import { count, dollars } from "../../format";
import { useFilter } from "../../parts/filters";
import { Page, Section } from "../../parts/Page";
import { Stats, Track } from "../../parts/Stats";
import { Empty, Loaded } from "../../parts/states";
import { useMembers, useSession } from "../../session/session";
import { Days, Shares } from "./charts";

const PERIODS = [
  { value: "today", label: "Today" },
  { value: "month", label: "This month" },
  { value: "retained", label: "All time" },
];

export function Usage() {
  const scope = useSession().is("admin") ? "workspace" : "self";
  const [period = "month", setPeriod] = useFilter<Schemas["UsagePeriod"]>("period");
  const usage = queries.useQuery(
    "get",
    "/api/v1/usage",
    { params: { query: { scope, period } } },
    { placeholderData: keepPreviousData },
  );
  return (
    <Page
      title="Usage"
      about={`What ${scope === "self" ? "your runs have" : "the workspace has"} spent on models, by their listed prices. Days are UTC.`}
      actions={<SegmentedControl aria-label="Period" data={PERIODS} value={period} onChange={setPeriod} />}
    >
      <Loaded query={usage}>{(report) => <Report report={report} />}</Loaded>
    </Page>
  );
}

function Report({ report }: { report: Schemas["UsageReport"] }) {
  const { nameOf } = useMembers();
  const { totals, monthlyBudget, period, scope } = report;
  const budget = period === "retained" ? undefined : (monthlyBudget?.limitUsd ?? undefined);
  return (
    <>
      <Stats
        of={{
          Spent: dollars(totals.accountedUsd),
          "Model requests": count(totals.calls),
          "Per request": dollars(totals.accountedUsd / (totals.calls || 1)),
          "In flight or cut off": dollars(totals.reservedUsd + totals.unknownUsd),
        }}
      />
      {monthlyBudget && <Budget budget={monthlyBudget} />}
      {totals.calls === 0 ? (
        <div className="card">
          <Empty icon={ChartColumn} title="Nothing spent in this period">
            Costs appear here with the first model request.
          </Empty>
        </div>
      ) : (
        <>
          {period !== "today" && <Days report={report} budget={budget} />}
          <SimpleGrid cols={{ base: 1, md: scope === "workspace" ? 2 : 1 }}>
            <Shares title="By model" rows={report.byModel} budget={budget} nameOf={(name) => name} />
            {scope === "workspace" && (
              <Shares title="By member" rows={report.byMember} budget={budget} nameOf={nameOf} />
            )}
          </SimpleGrid>
          {totals.unknownCalls > 0 && (
            <Text c="dimmed">
              A request that is cut off counts at the most that it could have cost. This period has{" "}
              {count(totals.unknownCalls)}.
            </Text>
          )}
        </>
      )}
    </>
  );
}

function Budget({ budget: { limitUsd, accountedUsd, remainingUsd } }: { budget: Schemas["MonthlyBudget"] }) {
  const change = (
    <Anchor component={Link} href="/settings/budgets">
      {limitUsd == null ? "Set a budget" : "Change"}
    </Anchor>
  );
  if (limitUsd == null) return <Section title="This month's budget" about="There is no limit." actions={change} />;
  const share = limitUsd > 0 ? accountedUsd / limitUsd : 1;
  const about = `${dollars(accountedUsd)} of ${dollars(limitUsd)} is spent, and ${dollars(remainingUsd ?? 0)} is left.`;
  return (
    <Section title="This month's budget" about={about} actions={change}>
      <Track share={share} tone={share >= 1 ? "bad" : share >= 0.8 ? "warn" : undefined} />
    </Section>
  );
}
