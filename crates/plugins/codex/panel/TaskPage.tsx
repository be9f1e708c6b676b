import { Anchor, Text } from "@mantine/core";
import { useParams } from "wouter";
import { api, queries, type Schemas } from "../../../../panel/src/api/client";
import { capitalised, dollars, duration, moment, sentence } from "../../../../panel/src/format";
import { Plain } from "../../../../panel/src/parts/Fold";
import { LIVE_MS } from "../../../../panel/src/parts/filters";
import { DialogButton } from "../../../../panel/src/parts/forms";
import { Markdown } from "../../../../panel/src/parts/Markdown";
import { Page, Section } from "../../../../panel/src/parts/Page";
import { Stats } from "../../../../panel/src/parts/Stats";
import { Loaded, Notice } from "../../../../panel/src/parts/states";
import { useMembers, useSession } from "../../../../panel/src/session/session";
import { Diff } from "./Diff";
import { Phases } from "./Phases";
import { canCancel, TaskState } from "./tasks";

export type Task = Schemas["TaskDetails"];
export type TaskPath = { workspace: string; plugin: string; id: string };

export function TaskPage() {
  const { plugin, id } = useParams<{ plugin: string; id: string }>();
  const path = { workspace: useSession().workspace.id, plugin, id };
  const { nameOf } = useMembers();
  // Even a task at rest can be taken up again.
  const query = queries.useQuery(
    "get",
    "/api/admin/workspaces/{workspace}/plugins/{plugin}/tasks/{id}",
    { params: { path } },
    { refetchInterval: ({ state }) => state.data !== undefined && LIVE_MS },
  );
  const cancel = () =>
    api.POST("/api/admin/workspaces/{workspace}/plugins/{plugin}/tasks/{id}/cancel", { params: { path } });
  const task = query.data;
  return (
    <Page
      back={["Tasks", `/plugins/${plugin}`]}
      title={task?.title ?? "Task"}
      about={task && [capitalised(task.kind), task.repository, nameOf(task.member), moment(task.createdAt)].join(" · ")}
      actions={
        task && (
          <>
            <TaskState task={task} />
            {canCancel(task) && (
              <DialogButton danger label="Stop" title="Stop this task?" verb="Stop the task" act={cancel}>
                It cannot be continued. What it has put on GitHub stays there.
              </DialogButton>
            )}
          </>
        )
      }
    >
      <Loaded query={query}>{(task) => <Details key={id} task={task} path={path} />}</Loaded>
    </Page>
  );
}

function Details({ task, path }: { task: Task; path: TaskPath }) {
  const { error, setback, question, summary } = task;
  return (
    <>
      {error && (
        <Notice tone={task.state === "cancelled" ? "neutral" : "bad"} title={error.code}>
          {error.message.includes("\n") ? <Plain text={error.message} /> : sentence(error.message)}
        </Notice>
      )}
      {setback && (
        <Notice tone="warn" title="It will be tried again">
          {sentence(setback)}
        </Notice>
      )}
      {question && (
        <Notice tone="warn" title="Codex asks">
          <Markdown text={question} />
          <Text c="dimmed">The maintainer answers where they asked for the work.</Text>
        </Notice>
      )}
      <Stats
        of={{
          Cost: dollars(task.costUsd),
          Worked: duration(task.steps.reduce((total, step) => total + (step.durationMs ?? 0), 0)),
          Issue: <GithubLink link={task.issue} />,
          "Pull request": <GithubLink link={task.pull} />,
        }}
      />
      {summary && (
        <Section title="Summary">
          <Markdown text={summary} />
        </Section>
      )}
      <Phases task={task} path={path} />
      <Diff task={task} path={path} />
    </>
  );
}

function GithubLink({ link }: { link?: Schemas["TaskLink"] | null }) {
  if (!link) return "–";
  return (
    <Anchor inherit href={link.url} target="_blank" rel="noreferrer">
      #{link.number}
    </Anchor>
  );
}
