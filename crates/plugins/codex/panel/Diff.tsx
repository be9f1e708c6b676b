import { Button } from "@mantine/core";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, bodyOf } from "../../../../panel/src/api/client";
import { count, counted } from "../../../../panel/src/format";
import { Section } from "../../../../panel/src/parts/Page";
import { Loaded } from "../../../../panel/src/parts/states";
import "./diff.css";
import type { Task, TaskPath } from "./TaskPage";

const LINES_AT_FIRST = 500;

export function Diff({ task, path }: { task: Task; path: TaskPath }) {
  const patches = useQuery({
    // A patch may be megabytes, so it is read again only when the task has moved on.
    queryKey: ["task diff", path, task.state, task.steps.at(-1)],
    queryFn: () =>
      bodyOf(api.GET("/api/admin/workspaces/{workspace}/plugins/{plugin}/tasks/{id}/diff", { params: { path } })),
    placeholderData: keepPreviousData,
  });
  return (
    <Loaded query={patches}>
      {(all) =>
        all.map(({ commit, files, text }) => (
          <Section
            key={commit ?? "kept"}
            title={commit ? `Commit ${commit.slice(0, 7)}` : "Changes that are not pushed"}
            about={counted(files.length, "file")}
          >
            <Lines text={text} />
          </Section>
        ))
      }
    </Loaded>
  );
}

const KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

/** Within a hunk a line's first character says what it is. Before one, `---` and `+++` name files. */
function classified(lines: string[]): [line: string, kind: string | undefined][] {
  let isInHunk = false;
  return lines.map((line) => {
    const startsFile = line.startsWith("diff --git ");
    isInHunk = !startsFile && (isInHunk || line.startsWith("@@"));
    return [line, startsFile ? "file" : isInHunk ? KINDS[line.charAt(0)] : "header"];
  });
}

function Lines({ text }: { text: string }) {
  const [most, setMost] = useState(LINES_AT_FIRST);
  const lines = text.replace(/\n$/, "").split("\n");
  return (
    <>
      <pre className="diff mono wrap">
        {classified(lines.slice(0, most)).map(([line, kind], at) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: a line is known only by its place.
          <span key={at} data-line={kind}>
            {`${line}\n`}
          </span>
        ))}
      </pre>
      {lines.length > most && (
        <Button variant="default" size="compact-sm" w="fit-content" onClick={() => setMost(most * 4)}>
          Show more of the {count(lines.length)} lines
        </Button>
      )}
    </>
  );
}
