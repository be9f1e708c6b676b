import { Button, Group } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData } from "@tanstack/react-query";
import { Activity } from "lucide-react";
import { Link } from "wouter";
import { PAGED, queries } from "../../api/client";
import type { Usage } from "../../api/entries";
import { dollars, duration } from "../../format";
import { Choice, LIVE_MS, SearchBox, useFilter } from "../../parts/filters";
import { Page } from "../../parts/Page";
import { Ago, Rows } from "../../parts/Rows";
import { Empty, Loaded, Status } from "../../parts/states";
import { useMembers, useSession } from "../../session/session";
import { elapsed, hasEnded, type Run, RunState, TONES } from "./Outcome";
import { REMEDIES } from "./remedies";

export function Runs() {
  const isAdmin = useSession().is("admin");
  const { members, nameOf } = useMembers();
  const [state, setState] = useFilter<Run["state"]>("state");
  const [member, setMember] = useFilter("member");
  const [typed, setThread] = useFilter("thread");
  const [thread] = useDebouncedValue(typed, 250);
  const runs = queries.useInfiniteQuery(
    "get",
    "/api/v1/runs",
    { params: { query: { state, member, thread } } },
    { ...PAGED, refetchInterval: LIVE_MS, placeholderData: keepPreviousData },
  );
  return (
    <Page
      title="Runs"
      about={`${isAdmin ? "Every run in the workspace" : "Your runs"}, newest first.`}
      actions={<Status tone={runs.isError ? "bad" : "good"}>{runs.isError ? "Not live" : "Live"}</Status>}
    >
      <Group gap="sm">
        <SearchBox label="Thread" placeholder="A thread's exact name" value={typed} set={setThread} />
        <Choice label="State" of={Object.keys(TONES)} value={state} set={setState} />
        {isAdmin && <Choice label="Member" of={members} value={member} set={setMember} />}
      </Group>
      <Loaded query={runs}>
        {({ pages }) => (
          <Rows
            rows={pages.flatMap((page) => page.items)}
            id={(run) => run.id}
            paging={runs}
            empty={<NoRuns isFiltered={!!(state || member || thread)} />}
            columns={[
              { title: "Prompt", cell: (run) => <Headline run={run} /> },
              { title: "State", cell: (run) => <RunState run={run} /> },
              isAdmin && { title: "Member", wide: true, cell: (run) => nameOf(run.member) },
              { title: "Cost", wide: true, right: true, cell: costOf },
              { title: "Took", wide: true, right: true, cell: (run) => duration(elapsed(run)) },
              { title: "Started", wide: true, right: true, cell: (run) => <Ago time={run.createdAt} /> },
            ]}
          />
        )}
      </Loaded>
    </Page>
  );
}

const costOf = (run: Run) => (hasEnded(run) ? dollars((run.usage as unknown as Usage).cost.total) : "–");

function Headline({ run }: { run: Run }) {
  return (
    <>
      <Link href={`/runs/${run.id}`} className="row-link wrap">
        {run.parent && "Helper: "}
        {run.headline || run.id}
      </Link>
      <small data-narrow>
        <Ago time={run.createdAt} /> · {costOf(run)}
      </small>
      {run.state === "failed" && run.error && <small data-tone="bad">{REMEDIES[run.error.code][0]}</small>}
    </>
  );
}

function NoRuns({ isFiltered }: { isFiltered: boolean }) {
  const action = (
    <Button component={Link} href={isFiltered ? "/runs" : "/chat"} variant="default">
      {isFiltered ? "Clear the filters" : "Start a chat"}
    </Button>
  );
  return (
    <Empty icon={Activity} title={isFiltered ? "No run matches" : "No runs yet"} action={action}>
      Runs from Chat, the API and Telegram appear here as they start.
    </Empty>
  );
}
