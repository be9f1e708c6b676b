import { Button, SimpleGrid } from "@mantine/core";
import { BookOpen, Plus } from "lucide-react";
import { Link } from "wouter";
import { queries, type Schemas } from "../../api/client";
import { capitalised, counted } from "../../format";
import { Page, TILES, Tile } from "../../parts/Page";
import { Loaded, Status } from "../../parts/states";
import { useSession } from "../../session/session";

export function SkillStatus({ skill: { state, version } }: { skill: Schemas["Skill"] }) {
  return (
    <>
      <Status tone={state === "enabled" ? "good" : "neutral"}>{capitalised(state)}</Status>
      <Status tone={version ? "neutral" : "warn"}>{version ? `Version ${version}` : "Not published"}</Status>
    </>
  );
}

export function Skills() {
  const skills = queries.useQuery("get", "/api/admin/workspaces/{workspace}/skills", useSession().here);
  return (
    <Page
      title="Skills"
      about="Instructions in Markdown that the agent loads when it needs them. A skill can also grant tools."
      actions={
        <Button component={Link} href="/skills/new" leftSection={<Plus size={16} />}>
          New skill
        </Button>
      }
    >
      <Loaded query={skills}>
        {(skills) => (
          <SimpleGrid cols={TILES}>
            {skills.map((skill) => {
              const { name, description, tools = [] } = skill.draft;
              const kind = tools.length > 0 ? `${skill.slug} · grants ${counted(tools.length, "tool")}` : skill.slug;
              const href = `/skills/edit/${skill.slug}`;
              return (
                <Tile key={href} href={href} icon={BookOpen} title={name} kind={kind} about={description}>
                  <SkillStatus skill={skill} />
                </Tile>
              );
            })}
          </SimpleGrid>
        )}
      </Loaded>
    </Page>
  );
}
