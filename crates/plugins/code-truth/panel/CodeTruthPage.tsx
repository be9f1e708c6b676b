import { ActionIcon, Autocomplete, Button, Group, Stack, Switch, Textarea, TextInput } from "@mantine/core";
import { Plus, Trash2 } from "lucide-react";
import { useDraft } from "../../../../panel/src/api/changes";
import { api, queries, type Schemas } from "../../../../panel/src/api/client";
import { SAVE_NOTE } from "../../../../panel/src/pages/plugins/registry";
import { Fold } from "../../../../panel/src/parts/Fold";
import { DraftForm } from "../../../../panel/src/parts/forms";
import { Page, Section } from "../../../../panel/src/parts/Page";
import { Loaded } from "../../../../panel/src/parts/states";
import { useSession } from "../../../../panel/src/session/session";
import { Indexes } from "./Indexes";

const PATH = "/api/admin/workspaces/{workspace}/plugins/code-truth";
const MOST_REPOSITORIES = 12;

type Repository = Schemas["CodeTruthRepository"];

export function CodeTruthPage() {
  return (
    <Page
      narrow
      back={["Plugins", "/plugins"]}
      title="Code Truth"
      about="Eight read-only tools over each repository's default branch. Every member can use them, and no repository code runs."
    >
      <Loaded query={queries.useQuery("get", PATH, useSession().here)}>
        {(saved) => (
          <>
            {!!saved.value.repositories?.length && <Indexes />}
            <Fields saved={saved} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Fields({ saved }: { saved: Schemas["Revised_CodeTruthSettings"] }) {
  const { here } = useSession();
  const draft = useDraft(saved, (body) => api.PUT(PATH, { ...here, body }));
  const github = queries.useQuery("get", "/api/admin/workspaces/{workspace}/plugins/github", here).data;
  const { enabled, repositories = [], webUrl, apiUrl } = draft.value;
  const offered = (github?.repositories ?? [])
    .map(({ fullName }) => `${github?.app?.webUrl}/${fullName}`)
    .filter((url) => repositories.every((listed) => listed.url !== url));
  const setAll = (repositories: Repository[]) => draft.set({ repositories });
  return (
    <DraftForm draft={draft} note={SAVE_NOTE}>
      <Section title="Repositories" about="A private one must be among those chosen on the GitHub plugin's page.">
        <Switch label="Enabled" checked={enabled} onChange={(event) => draft.set({ enabled: event.target.checked })} />
        {repositories.map((repository, at) => {
          const change = (changes: Partial<Repository>) => setAll(repositories.with(at, { ...repository, ...changes }));
          return (
            // biome-ignore lint/suspicious/noArrayIndexKey: a new row has no id, and its fields keep no state.
            <Stack key={at} gap="xs">
              <Group align="end" gap="xs" wrap="nowrap">
                <Autocomplete
                  flex={1}
                  required
                  label={`Repository ${at + 1}`}
                  placeholder={`${github?.app?.webUrl ?? webUrl}/owner/name`}
                  data={offered}
                  value={repository.url}
                  onChange={(url) => change({ url })}
                />
                <ActionIcon
                  variant="default"
                  size="input-sm"
                  aria-label={`Remove repository ${at + 1}`}
                  onClick={() => setAll(repositories.toSpliced(at, 1))}
                >
                  <Trash2 size={16} />
                </ActionIcon>
              </Group>
              <Textarea
                rows={2}
                aria-label={`Description ${at + 1}`}
                placeholder="What it is for, which helps the model to choose (optional)"
                value={repository.description}
                onChange={(event) => change({ description: event.target.value })}
              />
            </Stack>
          );
        })}
        <Button
          variant="default"
          w="fit-content"
          leftSection={<Plus size={16} />}
          disabled={repositories.length >= MOST_REPOSITORIES}
          onClick={() => setAll([...repositories, { url: "", description: "" }])}
        >
          Add a repository
        </Button>
        <Fold summary="Public repositories on another GitHub">
          <Stack>
            <TextInput label="Web URL" value={webUrl} onChange={(event) => draft.set({ webUrl: event.target.value })} />
            <TextInput label="API URL" value={apiUrl} onChange={(event) => draft.set({ apiUrl: event.target.value })} />
          </Stack>
        </Fold>
      </Section>
    </DraftForm>
  );
}
