import { Anchor, Button, Text, Title } from "@mantine/core";
import { Link, useParams } from "wouter";
import { useAction } from "../../api/changes";
import { api, queries } from "../../api/client";
import { inputTokens, type Usage } from "../../api/entries";
import { useLiveRun } from "../../api/stream";
import { count, dollars, duration, moment } from "../../format";
import { LIVE_MS } from "../../parts/filters";
import { Page, Section } from "../../parts/Page";
import { Rows } from "../../parts/Rows";
import { Stats } from "../../parts/Stats";
import { Failure, Loaded, Status } from "../../parts/states";
import { useMembers } from "../../session/session";
import { elapsed, Fault, hasEnded, type Run, RunState } from "./Outcome";
import { Steps } from "./Steps";

const UNSETTLED = { reserved: "In flight", unknown: "Cut off" };

export function RunPage() {
  const { id } = useParams<{ id: string }>();
  const named = { params: { path: { id } } };
  const { nameOf } = useMembers();
  const query = queries.useQuery("get", "/api/v1/runs/{id}", named, {
    refetchInterval: ({ state: { data } }) => data !== undefined && !hasEnded(data) && LIVE_MS,
  });
  const cancel = useAction(() => api.POST("/api/v1/runs/{id}/cancel", named));
  const run = query.data;
  return (
    <Page
      back={["Runs", "/runs"]}
      title={`Run ${id.slice(-8)}`}
      about={
        run && (
          <>
            {nameOf(run.member)} · {moment(run.createdAt)} · Thread{" "}
            <Anchor component={Link} href={`/runs?${new URLSearchParams({ thread: run.thread })}`}>
              {run.thread}
            </Anchor>
            {run.parent && (
              <>
                {" · "}
                <Anchor component={Link} href={`/runs/${run.parent}`}>
                  The run that it helps
                </Anchor>
              </>
            )}
          </>
        )
      }
      actions={
        run && (
          <>
            <RunState run={run} />
            {!hasEnded(run) && !run.parent && (
              <Button variant="default" loading={cancel.isPending} onClick={() => cancel.mutate()}>
                Stop
              </Button>
            )}
          </>
        )
      }
    >
      <Failure error={cancel.error} />
      <Loaded query={query}>{(run) => <Details key={id} run={run} />}</Loaded>
    </Page>
  );
}

function Details({ run }: { run: Run }) {
  const live = useLiveRun(run.id);
  const requests = queries.useQuery(
    "get",
    "/api/v1/runs/{id}/requests",
    { params: { path: { id: run.id } } },
    { refetchInterval: !hasEnded(run) && LIVE_MS },
  );
  const rows = (requests.data ?? []).map((request) => ({ ...request, usage: request.usage as Usage | null }));
  const sum = (of: (row: (typeof rows)[number]) => number) => rows.reduce((total, row) => total + of(row), 0);
  const unsettled = sum(({ state, costUsd }) => (state === "settled" ? 0 : costUsd));
  const input = sum(({ usage }) => (usage ? inputTokens(usage) : 0));
  return (
    <>
      <Fault run={run} />
      <Stats
        of={{
          Cost: (
            <>
              {dollars(sum((row) => row.costUsd) - unsettled)}
              {unsettled > 0 && (
                <Text span display="block" size="xs" c="dimmed">
                  and up to {dollars(unsettled)} in flight or cut off
                </Text>
              )}
            </>
          ),
          Took: duration(elapsed(run)),
          "Tokens in": count(input),
          "Tokens out": count(sum(({ usage }) => usage?.output ?? 0)),
        }}
      />
      <Section title="Timeline">
        <Failure error={live.error} />
        <Steps run={run} live={live} />
      </Section>
      <div>
        <Title order={2}>Model requests</Title>
        <Text c="dimmed">
          All that the run was charged for, with retries, compaction, and those of helpers and plugins.
        </Text>
      </div>
      <Loaded query={requests}>
        {() => (
          <Rows
            rows={rows}
            id={(_, at) => String(at)}
            empty={
              <Text c="dimmed" p="lg">
                None, so it has cost nothing.
              </Text>
            }
            columns={[
              {
                title: "Model",
                cell: ({ model, state }) => (
                  <span className="wrap">
                    {model} {state !== "settled" && <Status tone="warn">{UNSETTLED[state]}</Status>}
                  </span>
                ),
              },
              {
                title: "After",
                wide: true,
                right: true,
                cell: ({ at }) => duration(Date.parse(at) - Date.parse(run.createdAt)),
              },
              { title: "In", wide: true, right: true, cell: ({ usage }) => (usage ? count(inputTokens(usage)) : "–") },
              { title: "Out", wide: true, right: true, cell: ({ usage }) => (usage ? count(usage.output) : "–") },
              { title: "Cost", right: true, cell: ({ costUsd }) => dollars(costUsd) },
            ]}
          />
        )}
      </Loaded>
    </>
  );
}
