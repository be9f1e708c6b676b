import { Title } from "@mantine/core";
import { GitPullRequest } from "lucide-react";
import { Link } from "wouter";
import { PAGED, queries } from "../../../../panel/src/api/client";
import { capitalised, dollars } from "../../../../panel/src/format";
import { LIVE_MS } from "../../../../panel/src/parts/filters";
import { Ago, Rows } from "../../../../panel/src/parts/Rows";
import { Empty, Loaded } from "../../../../panel/src/parts/states";
import { useMembers, useSession } from "../../../../panel/src/session/session";
import { TaskState, type TaskSummary } from "./tasks";

/** The tasks of a built-in that Codex drives, newest first. */
export function TaskList({ plugin }: { plugin: string }) {
  const { nameOf } = useMembers();
  const tasks = queries.useInfiniteQuery(
    "get",
    "/api/admin/workspaces/{workspace}/plugins/{plugin}/tasks",
    { params: { path: { workspace: useSession().workspace.id, plugin }, query: { limit: 10 } } },
    { ...PAGED, refetchInterval: LIVE_MS },
  );
  const headline = (task: TaskSummary) => (
    <>
      <Link href={`/plugins/${plugin}/tasks/${task.id}`} className="row-link wrap">
        {task.title}
      </Link>
      <small className="wrap">
        {capitalised(task.kind)} · {task.repository} · {nameOf(task.member)}
      </small>
    </>
  );
  return (
    <>
      <Title order={2}>Tasks</Title>
      <Loaded query={tasks}>
        {({ pages }) => (
          <Rows
            rows={pages.flatMap((page) => page.items)}
            id={(task) => task.id}
            paging={tasks}
            empty={
              <Empty icon={GitPullRequest} title="No tasks yet">
                They appear here as they start, each with its phases, logs and cost.
              </Empty>
            }
            columns={[
              { title: "Task", cell: headline },
              { title: "State", cell: (task) => <TaskState task={task} /> },
              { title: "Cost", wide: true, right: true, cell: (task) => dollars(task.costUsd) },
              { title: "Started", wide: true, right: true, cell: (task) => <Ago time={task.createdAt} /> },
            ]}
          />
        )}
      </Loaded>
    </>
  );
}
