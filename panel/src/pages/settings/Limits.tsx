import { SimpleGrid } from "@mantine/core";
import { useDraft } from "../../api/changes";
import { api, queries, type Schemas } from "../../api/client";
import { DraftForm } from "../../parts/forms";
import { OptionalNumber } from "../../parts/OptionalNumber";
import { Section } from "../../parts/Page";
import { Loaded } from "../../parts/states";
import { useSession } from "../../session/session";

const INHERITED = "As the deployment";

const GROUPS = [
  {
    title: "Budgets",
    about: "Pier reserves the cost of each model request first, and stops a run that cannot afford it.",
    fields: [
      ["monthBudgetUsd", "Per month", "For the whole workspace, by UTC month.", INHERITED],
      ["runBudgetUsd", "Per run", "With its helpers, retries and compaction.", INHERITED],
    ],
  },
  {
    title: "Limits",
    about: "Against loops, floods and old data.",
    fields: [
      ["requestsPerRun", "Model requests per run", "A run that makes more is stopped.", INHERITED],
      ["activeRuns", "Runs at once", "Queued or running. More are refused.", "2000"],
      ["retentionDays", "Days to keep runs", "Older runs and idle threads are deleted for good.", "For ever"],
    ],
  },
] as const;

export function Limits() {
  const settings = queries.useQuery("get", "/api/admin/workspaces/{workspace}/settings", useSession().here);
  return <Loaded query={settings}>{(saved) => <Fields saved={saved} />}</Loaded>;
}

function Fields({ saved }: { saved: Schemas["Revised_GeneralSettings"] }) {
  const { here } = useSession();
  const draft = useDraft(saved, (body) => api.PUT("/api/admin/workspaces/{workspace}/settings", { ...here, body }));
  return (
    <DraftForm draft={draft}>
      {GROUPS.map(({ title, about, fields }) => (
        <Section key={title} title={title} about={about}>
          <SimpleGrid cols={{ base: 1, xs: 2 }}>
            {fields.map(([name, label, description, placeholder]) => (
              <OptionalNumber
                key={name}
                money={name.endsWith("Usd")}
                {...{ label, description, placeholder }}
                value={draft.value[name]}
                onChange={(value) => draft.set({ [name]: value })}
              />
            ))}
          </SimpleGrid>
        </Section>
      ))}
    </DraftForm>
  );
}
