import { Button, Group, Text, TextInput } from "@mantine/core";
import { useState } from "react";
import { useLocation, useParams } from "wouter";
import { useAction, useDraft } from "../../api/changes";
import { api, PAGED, queries, type Schemas } from "../../api/client";
import { Fold } from "../../parts/Fold";
import { DialogButton, DraftForm } from "../../parts/forms";
import { Markdown } from "../../parts/Markdown";
import { Page, Section } from "../../parts/Page";
import { Ago, Older } from "../../parts/Rows";
import { Failure, Loaded, Status } from "../../parts/states";
import { useSession } from "../../session/session";
import { SkillFields } from "./SkillFields";
import { SkillStatus } from "./Skills";

type Skill = Schemas["Skill"];

const BLANK: Schemas["SkillContent"] = { name: "", description: "", body: "" };

const useNamed = (slug: string) => ({ params: { path: { workspace: useSession().workspace.id, slug } } });

const slugFor = (name: string) => (name.toLowerCase().match(/[a-z0-9]+/g) ?? []).join("-").slice(0, 50);

export function NewSkill() {
  const { here } = useSession();
  const [, navigate] = useLocation();
  const [typed, setSlug] = useState<string>();
  const draft = useDraft({ revision: 0, value: BLANK }, async ({ value }) => {
    const body = { slug: typed ?? slugFor(value.name), draft: value };
    await api.POST("/api/admin/workspaces/{workspace}/skills", { ...here, body });
    navigate(`/skills/edit/${body.slug}`, { replace: true });
  });
  return (
    <Page narrow back={["Skills", "/skills"]} title="New skill">
      <DraftForm draft={draft} label="Save draft">
        <SkillFields draft={draft}>
          <TextInput
            label="Slug"
            description="How the model names it: lower-case letters, digits and hyphens. It cannot be changed."
            value={typed ?? slugFor(draft.value.name)}
            onChange={(event) => setSlug(event.target.value)}
            required
          />
        </SkillFields>
      </DraftForm>
    </Page>
  );
}

export function SkillPage() {
  const { slug } = useParams<{ slug: string }>();
  const skill = queries.useQuery("get", "/api/admin/workspaces/{workspace}/skills/{slug}", useNamed(slug));
  return (
    <Page
      narrow
      back={["Skills", "/skills"]}
      title={skill.data?.draft.name ?? slug}
      actions={skill.data && <SkillStatus skill={skill.data} />}
    >
      <Loaded query={skill}>{(skill) => <Editor key={slug} skill={skill} />}</Loaded>
    </Page>
  );
}

function Editor({ skill }: { skill: Skill }) {
  const { revision, state, version } = skill;
  const named = useNamed(skill.slug);
  const draft = useDraft({ revision, value: skill.draft }, ({ revision, value }) =>
    api.PUT("/api/admin/workspaces/{workspace}/skills/{slug}", { ...named, body: { revision, draft: value } }),
  );
  const publish = useAction(() =>
    api.POST("/api/admin/workspaces/{workspace}/skills/{slug}/versions", { ...named, body: { revision } }),
  );
  const move = useAction((state: Skill["state"]) =>
    api.PUT("/api/admin/workspaces/{workspace}/skills/{slug}/state", { ...named, body: { revision, state } }),
  );
  const button = (label: string, to: Skill["state"]) => (
    <Button variant="default" disabled={move.isPending || draft.isDirty} onClick={() => move.mutate(to)}>
      {label}
    </Button>
  );
  return (
    <>
      <DraftForm draft={draft}>
        <SkillFields draft={draft} />
      </DraftForm>
      <Section
        title="In runs"
        about="A new run gets the newest version of each enabled skill. Disabling one stops the runs that have it."
      >
        <Group gap="sm">
          <Button disabled={draft.isDirty} loading={publish.isPending} onClick={() => publish.mutate()}>
            Publish as version {(version ?? 0) + 1}
          </Button>
          {state === "disabled" && !!version && button("Enable", "enabled")}
          {state === "disabled" && button("Archive", "archived")}
          {state !== "disabled" && button(state === "enabled" ? "Disable" : "Restore", "disabled")}
          {draft.isDirty && <Text c="dimmed">Save the draft first.</Text>}
        </Group>
        <Failure error={publish.error ?? move.error} />
      </Section>
      {!!version && <Versions skill={skill} />}
    </>
  );
}

const VERSIONS_A_PAGE = 20;

function Versions({ skill: { slug, revision, version: newest } }: { skill: Skill }) {
  const named = useNamed(slug);
  const versions = queries.useInfiniteQuery(
    "get",
    "/api/admin/workspaces/{workspace}/skills/{slug}/versions",
    { params: { ...named.params, query: { limit: VERSIONS_A_PAGE } } },
    { ...PAGED, getNextPageParam: (page: Schemas["SkillVersion"][]) => page[VERSIONS_A_PAGE - 1]?.version },
  );
  const rollBack = (from: number) =>
    api.POST("/api/admin/workspaces/{workspace}/skills/{slug}/versions", { ...named, body: { revision, from } });
  return (
    <Section title="Versions">
      <Loaded query={versions}>
        {({ pages }) =>
          pages.flat().map(({ version, content, publishedAt }) => (
            <Fold
              key={version}
              summary={
                <>
                  Version {version}
                  <Text span c="dimmed" flex={1}>
                    <Ago time={publishedAt} />
                  </Text>
                  {version === newest && <Status tone="good">Current</Status>}
                </>
              }
            >
              <Text c="dimmed">
                {content.description} Grants {content.tools?.join(", ") || "no tools"}.
              </Text>
              <Markdown text={content.body} />
              {version !== newest && (
                <Group>
                  <DialogButton
                    small
                    label="Roll back"
                    title={`Roll back to version ${version}`}
                    verb="Roll back"
                    act={() => rollBack(version)}
                  >
                    <Text>It is published again as the newest version. Your draft stays as it is.</Text>
                  </DialogButton>
                </Group>
              )}
            </Fold>
          ))
        }
      </Loaded>
      <Older paging={versions} />
    </Section>
  );
}
