import { Anchor, Code, Stack, Switch, Text } from "@mantine/core";
import { Link } from "wouter";
import { type Revised, useDraft } from "../../../../panel/src/api/changes";
import { api, queries, type Schemas } from "../../../../panel/src/api/client";
import { DraftForm } from "../../../../panel/src/parts/forms";
import { Page, Section } from "../../../../panel/src/parts/Page";
import { Loaded, Notice } from "../../../../panel/src/parts/states";
import { useSession } from "../../../../panel/src/session/session";
import { TaskList } from "../../codex/panel/TaskList";
import { Repositories } from "./Repositories";

const SETTINGS = "/api/admin/workspaces/{workspace}/plugins/review";

type Setup = Schemas["ReviewSetup"];

const useParameters = () => ({ params: { path: { workspace: useSession().workspace.id } } });

export function ReviewPage() {
  const parameters = useParameters();
  const settings = queries.useQuery("get", SETTINGS, parameters);
  const setup = queries.useQuery("get", `${SETTINGS}/setup`, parameters);
  return (
    <Page
      narrow
      back={["Plugins", "/plugins"]}
      title="Review Bot"
      about="Reviews pull requests with Codex and Open Code Review, and acts on maintainers' tags."
    >
      <Loaded query={setup}>
        {(setup) => <Loaded query={settings}>{(saved) => <Fields saved={saved} setup={setup} />}</Loaded>}
      </Loaded>
      <TaskList plugin="review" />
    </Page>
  );
}

function Fields({ saved, setup }: { saved: Revised<Schemas["ReviewSettings"]>; setup: Setup }) {
  const parameters = useParameters();
  const draft = useDraft(saved, (body) => api.PUT(SETTINGS, { ...parameters, body }));
  const { enabled, repositories = [] } = draft.value;
  return (
    <DraftForm draft={draft} note="Saving cancels the bot's unfinished tasks.">
      <Section title="Availability">
        <Switch label="Enabled" checked={enabled} onChange={(event) => draft.set({ enabled: event.target.checked })} />
        {setup.appSlug ? (
          <Usage setup={setup} />
        ) : (
          <Notice tone="warn">
            <Text>
              First{" "}
              <Anchor component={Link} href="/plugins/github">
                connect a GitHub App
              </Anchor>{" "}
              that has a webhook secret.
            </Text>
          </Notice>
        )}
      </Section>
      <Repositories
        candidates={setup.repositories}
        chosen={repositories}
        onChange={(repositories) => draft.set({ repositories })}
      />
    </DraftForm>
  );
}

function Usage({ setup: { appSlug, webhookUrl } }: { setup: Setup }) {
  return (
    <Stack gap={6} className="wrap">
      <Text>
        GitHub must be able to reach the App's webhook address: <Code>{webhookUrl}</Code>
      </Text>
      <Text>
        On a pull request, a maintainer starts a line with <Code>@{appSlug}</Code> and then <Code>review</Code>,{" "}
        <Code>status</Code>, <Code>cancel</Code>, <Code>fix …</Code> or a question.
      </Text>
    </Stack>
  );
}
