import { Anchor, NativeSelect, SimpleGrid, Switch, Text, TextInput, Title } from "@mantine/core";
import { Link } from "wouter";
import { useDraft } from "../../../../panel/src/api/changes";
import { api, queries, type Schemas } from "../../../../panel/src/api/client";
import { capitalised, sentence } from "../../../../panel/src/format";
import { DraftForm } from "../../../../panel/src/parts/forms";
import { OptionalNumber } from "../../../../panel/src/parts/OptionalNumber";
import { Page, Section } from "../../../../panel/src/parts/Page";
import { Loaded, Notice } from "../../../../panel/src/parts/states";
import { useSession } from "../../../../panel/src/session/session";
import { Repositories } from "./Repositories";
import { TaskList } from "./TaskList";

const EFFORTS = ["minimal", "low", "medium", "high", "xhigh"].map((value) => ({ value, label: capitalised(value) }));

export function CodexPage() {
  const settings = queries.useQuery("get", "/api/admin/workspaces/{workspace}/plugins/codex", useSession().here);
  return (
    <Page
      narrow
      back={["Plugins", "/plugins"]}
      title="Codex"
      about="A maintainer asks for a change in a chat, and gets a checked draft pull request."
    >
      <Loaded query={settings}>
        {(saved) => (
          <>
            {saved.revision > 0 && <TaskList plugin="codex" />}
            {saved.revision > 0 && <Title order={2}>Settings</Title>}
            <Fields saved={saved} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Fields({ saved }: { saved: Schemas["Revised_CodexSettings"] }) {
  const { here } = useSession();
  const draft = useDraft(saved, (body) =>
    api.PUT("/api/admin/workspaces/{workspace}/plugins/codex", { ...here, body }),
  );
  const { enabled, model, effort, repairRounds, timeLimitSeconds, repositories = [] } = draft.value;
  return (
    <DraftForm draft={draft} note="Saving stops the runs under way, and the tasks that it no longer allows.">
      <Section title="Availability">
        <Switch label="Enabled" checked={enabled} onChange={(event) => draft.set({ enabled: event.target.checked })} />
        <Readiness />
      </Section>
      <Section
        title="Model and limits"
        about={
          <>
            Providers, keys and budgets are the{" "}
            <Anchor component={Link} href="/settings">
              workspace's
            </Anchor>
            . A task may spend what one run may.
          </>
        }
      >
        <SimpleGrid cols={{ base: 1, xs: 2 }}>
          <TextInput
            label="Model"
            description="As provider/id. It must speak OpenAI's Responses API."
            placeholder="The workspace's model"
            value={model ?? ""}
            onChange={({ target }) => draft.set({ model: target.value.trim() || null })}
          />
          <NativeSelect
            label="Reasoning effort"
            data={[{ value: "", label: "As Codex decides" }, ...EFFORTS]}
            value={effort ?? ""}
            onChange={({ target }) => draft.set({ effort: target.value || null })}
          />
          <OptionalNumber
            label="Repair rounds"
            description="How often Codex may try again after a failed check."
            placeholder="2"
            min={0}
            max={10}
            value={repairRounds}
            onChange={(repairRounds) => draft.set({ repairRounds })}
          />
          <OptionalNumber
            label="Time limit in seconds"
            description="For all the work that one request causes."
            placeholder="2700"
            max={14_400}
            value={timeLimitSeconds}
            onChange={(timeLimitSeconds) => draft.set({ timeLimitSeconds })}
          />
        </SimpleGrid>
      </Section>
      <Repositories all={repositories} set={(repositories) => draft.set({ repositories })} />
    </DraftForm>
  );
}

function Readiness() {
  const status = queries.useQuery("get", "/api/admin/workspaces/{workspace}/plugins/codex/status", useSession().here);
  if (!status.data) return null;
  const { runner, model } = status.data;
  return (
    <>
      {!runner.ready && (
        <Notice tone="warn" title="Codex cannot run on this server">
          {sentence(runner.detail)}
        </Notice>
      )}
      {!model.ready && (
        <Notice tone="warn" title="Codex has no model">
          {sentence(model.detail)}
        </Notice>
      )}
      {runner.ready && model.ready && (
        <Text c="dimmed">
          Ready: {runner.detail} with {model.detail}.
        </Text>
      )}
    </>
  );
}
