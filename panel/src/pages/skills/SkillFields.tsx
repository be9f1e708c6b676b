import { Checkbox, SimpleGrid, TagsInput, Textarea, TextInput } from "@mantine/core";
import type { ReactNode } from "react";
import type { Draft } from "../../api/changes";
import { queries, type Schemas } from "../../api/client";
import { Fold } from "../../parts/Fold";
import { Markdown } from "../../parts/Markdown";
import { OptionalNumber } from "../../parts/OptionalNumber";
import { Section } from "../../parts/Page";
import { Loaded } from "../../parts/states";
import { useSession } from "../../session/session";

export function SkillFields({ draft, children }: { draft: Draft<Schemas["SkillContent"]>; children?: ReactNode }) {
  const { value, set } = draft;
  const grantable = queries.useQuery("get", "/api/admin/workspaces/{workspace}/skill-tools", useSession().here);
  const bound = (name: "name" | "description" | "body") => ({
    value: value[name],
    onChange: (event: { target: { value: string } }) => set({ [name]: event.target.value }),
    required: true,
  });
  return (
    <Section title="Draft" about="No run sees it until it is published.">
      <TextInput label="Name" {...bound("name")} />
      {children}
      <TextInput label="When to use it" description="The model reads this in every run." {...bound("description")} />
      <Textarea
        label="Instructions"
        description="Markdown, up to 12,000 characters."
        rows={10}
        resize="vertical"
        classNames={{ input: "mono" }}
        {...bound("body")}
      />
      <Fold summary="Preview">
        <Markdown text={value.body} />
      </Fold>
      <SimpleGrid cols={{ base: 1, xs: 2 }}>
        <TagsInput
          label="Sections of the answer"
          placeholder="Type one, then Enter"
          value={value.settings?.sections ?? []}
          onChange={(sections) => set({ settings: { ...value.settings, sections } })}
        />
        <OptionalNumber
          label="Words in the answer, at most"
          placeholder="400"
          value={value.settings?.maxWords}
          onChange={(maxWords) => set({ settings: { ...value.settings, maxWords } })}
        />
      </SimpleGrid>
      <Loaded query={grantable}>
        {(tools) => (
          <Checkbox.Group
            label="Tools that it grants"
            description="Runs have these only through a skill. Plugins' tools need no grant."
            value={value.tools ?? []}
            onChange={(tools) => set({ tools })}
          >
            {tools.map((tool) => (
              <Checkbox key={tool} value={tool} label={tool} my={4} />
            ))}
          </Checkbox.Group>
        )}
      </Loaded>
    </Section>
  );
}
