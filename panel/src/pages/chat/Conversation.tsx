// A thread, run by run. Its history is read once, and each run that had not ended by then is streamed.

import { Anchor, Loader, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { Link } from "wouter";
import { api, bodyOf, queries } from "../../api/client";
import { type Entry, stepsOf, type Usage } from "../../api/entries";
import { type LiveRun, NOTHING_YET, useLiveRun } from "../../api/stream";
import { dollars, duration } from "../../format";
import { Markdown } from "../../parts/Markdown";
import { Failure, Loaded, Notice } from "../../parts/states";
import { elapsed, Fault, hasEnded, type Run } from "../runs/Outcome";
import { Approval } from "./Approval";
import { QuestionCard } from "./QuestionCard";
import { Answer, StepView } from "./StepView";

/** Background work may report at any time. */
const NOTICES_EVERY_MS = 5000;

/** Each run's entries, by its id. */
async function readHistory(name: string): Promise<Map<string, Entry[]>> {
  const history = new Map<string, Entry[]>();
  for (let from: number | null | undefined = 0; typeof from === "number"; ) {
    const params: { path: { name: string }; query: object } = { path: { name }, query: { from, limit: 500 } };
    const page = await bodyOf(api.GET("/api/v1/threads/{name}/history", { params }));
    for (const { run, entry } of page.entries) {
      if (!history.has(run)) history.set(run, []);
      history.get(run)?.push(entry as Entry);
    }
    from = page.next;
  }
  return history;
}

/** `runs` has the newest first. */
export function Conversation({ thread, runs }: { thread: string; runs: Run[] }) {
  const past = useQuery({
    queryKey: ["history", thread],
    queryFn: async () => ({
      ended: new Set(runs.filter(hasEnded).map(({ id }) => id)),
      history: await readHistory(thread),
    }),
    staleTime: "static",
    gcTime: 0,
  });
  const actions = queries.useQuery("get", "/api/v1/actions", { params: { query: { thread } } });
  const notices = queries.useQuery(
    "get",
    "/api/v1/threads/{name}/notices",
    { params: { path: { name: thread } } },
    { refetchInterval: NOTICES_EVERY_MS },
  );
  /** Each follows the last run that began before it. */
  const noticesAfter = (run: Run) =>
    (notices.data ?? []).filter(({ at }) => runs.find((it) => Date.parse(it.createdAt) <= Date.parse(at)) === run);
  return (
    <Loaded query={past}>
      {({ ended, history }) => {
        const listed = new Set(runs.map(({ id }) => id));
        const older = [...history].flatMap(([id, entries]) => (listed.has(id) ? [] : entries));
        return (
          <>
            <Messages live={{ ...NOTHING_YET, entries: older }} />
            {runs.toReversed().flatMap((run) => [
              ended.has(run.id) ? (
                <Turn
                  key={run.id}
                  run={run}
                  live={{ ...NOTHING_YET, entries: history.get(run.id) ?? [], ended: run }}
                />
              ) : (
                <LiveTurn key={run.id} run={run} />
              ),
              ...(actions.data?.items ?? [])
                .filter((action) => action.run === run.id)
                .map((action) => <Approval key={action.id} action={action} />),
              ...noticesAfter(run).map(({ id, text }) => (
                <Notice key={id} tone="neutral">
                  <Markdown text={text} />
                </Notice>
              )),
            ])}
            <Failure error={actions.error ?? notices.error} />
          </>
        );
      }}
    </Loaded>
  );
}

function Messages({ live }: { live: LiveRun }) {
  const steps = useMemo(() => stepsOf(live.entries), [live.entries]);
  return steps.map((step) => <StepView key={step.key} step={step} live={live} />);
}

function LiveTurn({ run }: { run: Run }) {
  return <Turn run={run} live={useLiveRun(run.id)} />;
}

function Turn({ run, live }: { run: Run; live: LiveRun }) {
  const { entries, ended, questions } = live;
  // A command, or a prompt that was refused, never joins the thread.
  const hasPrompt = entries.some((entry) => entry.type === "message" && entry.message.role === "user");
  return (
    <>
      {!hasPrompt && run.headline && <div className="prompt">{run.headline}</div>}
      <Messages live={live} />
      <Answer text={live.text} thinking={live.thinking} />
      {[...new Set(live.notices)].map((notice) => (
        <Notice key={notice} tone="neutral">
          {notice}
        </Notice>
      ))}
      {questions.map((question) => (
        <QuestionCard key={question.id} run={run.id} question={question} />
      ))}
      <Failure error={live.error} />
      {!ended && questions.length === 0 && (
        <Loader type="dots" size="sm" role="img" aria-label="The agent is working" />
      )}
      {ended && <Fault run={ended} />}
      {ended && (
        <Text size="xs" c="dimmed" mt={-8}>
          {duration(elapsed(ended))} · {dollars((ended.usage as unknown as Usage).cost.total)} ·{" "}
          <Anchor component={Link} href={`/runs/${run.id}`} c="dimmed">
            Timeline
          </Anchor>
        </Text>
      )}
    </>
  );
}
