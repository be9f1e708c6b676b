// How each saved repository's index stands, as a worker last reported it.

import { Button, Group, Stack, Text } from "@mantine/core";
import { useAction } from "../../../../panel/src/api/changes";
import { api, queries, type Schemas } from "../../../../panel/src/api/client";
import { count, counted, sentence } from "../../../../panel/src/format";
import { Section } from "../../../../panel/src/parts/Page";
import { Ago } from "../../../../panel/src/parts/Rows";
import { Track } from "../../../../panel/src/parts/Stats";
import { Failure, Loaded, Notice, Status } from "../../../../panel/src/parts/states";
import { useSession } from "../../../../panel/src/session/session";

const PATH = "/api/admin/workspaces/{workspace}/plugins/code-truth/status";

type Target = Schemas["CodeTruthTarget"];

export function Indexes() {
  const { here } = useSession();
  const status = queries.useQuery(
    "post",
    PATH,
    { ...here, body: {} },
    { refetchInterval: ({ state }) => (state.data?.targets.some(({ progress }) => progress) ? 1000 : 5000) },
  );
  const sync = useAction(() => api.POST(PATH, { ...here, body: { sync: true } }));
  return (
    <Section
      title="Indexes"
      about="Each is built on first use, and refreshed on use at most every 5 minutes."
      actions={
        <Button variant="default" loading={sync.isPending} onClick={() => sync.mutate()}>
          Sync now
        </Button>
      }
    >
      <Failure error={sync.error} />
      <Loaded query={status}>{({ targets }) => targets.map((target) => <Index key={target.id} {...target} />)}</Loaded>
    </Section>
  );
}

function Index({ name, connected, index, error, checkedAt, progress }: Target) {
  return (
    <Stack gap={6}>
      <Group gap="xs">
        <Text fw={600} className="wrap">
          {name}
        </Text>
        <Status tone={index ? "good" : "neutral"}>{index ? "Ready" : "Not indexed"}</Status>
        {!connected && <Status tone="neutral">Read without the App</Status>}
        {progress && <Status tone="busy">{inWords(progress)}</Status>}
      </Group>
      {progress?.phase === "indexing" && <Track tone="busy" share={progress.percent / 100} />}
      {index && (
        <Text c="dimmed" className="wrap">
          {index.branch} at <code>{index.commit.slice(0, 12)}</code> · {counted(index.files, "file")},{" "}
          {counted(index.lines, "line")}, {counted(index.symbols, "symbol")} · checked{" "}
          <Ago time={checkedAt ?? index.indexedAt} />
        </Text>
      )}
      {error && (
        <Notice tone={index ? "warn" : "bad"} title={`The last sync failed (${error.code})`}>
          {sentence(error.message)}
          {index && " The tools still answer from the commit above."}
          {error.code === "github_not_found" &&
            !connected &&
            " If it is private, choose it on the GitHub plugin's page."}
        </Notice>
      )}
    </Stack>
  );
}

function inWords(progress: Schemas["CodeTruthProgress"]): string {
  switch (progress.phase) {
    case "waiting":
      return "Waiting for its turn";
    case "checking":
      return "Checking GitHub";
    case "downloading":
      return `Downloading: ${count(Math.round(progress.bytes / 1024))} KiB`;
    case "indexing":
      return `Indexing: ${counted(progress.files, "file")}`;
  }
}
