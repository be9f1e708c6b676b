import { Anchor, Group, Text } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData } from "@tanstack/react-query";
import { ScrollText } from "lucide-react";
import { Link } from "wouter";
import { PAGED, queries, type Schemas } from "../../api/client";
import { capitalised, sentence } from "../../format";
import { Choice, LIVE_MS, SearchBox, useFilter } from "../../parts/filters";
import { Page } from "../../parts/Page";
import { Ago, Rows } from "../../parts/Rows";
import { Empty, Loaded, Status } from "../../parts/states";
import { useSession } from "../../session/session";

const TONES = { info: "neutral", warn: "warn", error: "bad" } as const;

export function Logs() {
  const [severity, setSeverity] = useFilter<Schemas["Severity"]>("severity");
  const [service, setService] = useFilter("service");
  const [typed, setText] = useFilter("text");
  const [text] = useDebouncedValue(typed, 250);
  const logs = queries.useInfiniteQuery(
    "get",
    "/api/admin/workspaces/{workspace}/logs",
    { params: { ...useSession().here.params, query: { severity, service, text } } },
    { ...PAGED, refetchInterval: LIVE_MS, placeholderData: keepPreviousData },
  );
  return (
    <Page title="Runtime logs" about="Failures, retries and plugin problems of the last seven days. No message text.">
      <Group gap="sm">
        <SearchBox label="Search" placeholder="A code, a run's id or a plugin" value={typed} set={setText} />
        <Choice label="Severity" of={Object.keys(TONES)} value={severity} set={setSeverity} />
        <Choice label="Service" of={["worker", "model", "plugins"]} value={service} set={setService} />
      </Group>
      <Loaded query={logs}>
        {({ pages }) => (
          <Rows
            rows={pages.flatMap((page) => page.items)}
            id={({ id }) => id}
            paging={logs}
            empty={
              <Empty icon={ScrollText} title={severity || service || text ? "No line matches" : "All quiet"}>
                A line appears when a run fails, a request is retried or a plugin has a problem.
              </Empty>
            }
            columns={[
              {
                title: "Severity",
                cell: (it) => <Status tone={TONES[it.severity]}>{capitalised(it.severity)}</Status>,
              },
              { title: "Event", cell: (line) => <Line line={line} /> },
              { title: "Service", wide: true, cell: ({ service }) => capitalised(service) },
              { title: "When", wide: true, right: true, cell: ({ at }) => <Ago time={at} /> },
            ]}
          />
        )}
      </Loaded>
    </Page>
  );
}

function Line({ line: { message, code, plugin, run, at } }: { line: Schemas["LogEntry"] }) {
  return (
    <div className="wrap">
      {sentence(message)}{" "}
      {run && (
        <Anchor component={Link} href={`/runs/${run}`}>
          Run {run.slice(-8)}
        </Anchor>
      )}
      <Text c="dimmed" className="mono">
        {code} {plugin}
      </Text>
      <small data-narrow>
        <Ago time={at} />
      </small>
    </div>
  );
}
