import { Group, List, Radio, SimpleGrid, TagsInput, Text } from "@mantine/core";
import type { Draft } from "../../api/changes";
import type { Schemas } from "../../api/client";
import { Section } from "../../parts/Page";
import { Notice } from "../../parts/states";
import { EXECUTIONS, explain } from "./trust";

export function TrustFields({ draft: { value, set } }: { draft: Draft<Schemas["PluginEntry"]> }) {
  const { execution = "read-only", grants = [] } = value;
  return (
    <Section title="What it may do" about="The kernel enforces this. Give the least that works.">
      <Radio.Group
        label="Execution"
        value={execution}
        onChange={(execution) => set(execution === "trusted" ? { execution, grants: [] } : { execution })}
      >
        <SimpleGrid cols={{ base: 1, md: 3 }} spacing="sm">
          {EXECUTIONS.map(({ value, label, about }) => (
            <Radio.Card key={value} value={value} className="choice">
              <Group gap="xs" mb={6}>
                <Radio.Indicator size="xs" />
                <Text fw={600}>{label}</Text>
              </Group>
              <Text size="xs" c="dimmed">
                {about}
              </Text>
            </Radio.Card>
          ))}
        </SimpleGrid>
      </Radio.Group>
      {execution === "trusted" ? (
        <Notice tone="warn">Trust only code that you have read. It can see every workspace's files.</Notice>
      ) : (
        <>
          <TagsInput
            label="Grants"
            description="net=HOST, read=/PATH or env=NAME. If it is sandboxed, also write=/PATH, exec, sockets or providers."
            placeholder="Type one, then Enter"
            splitChars={[]}
            value={grants}
            onChange={(grants) => set({ grants })}
          />
          <Notice tone="neutral" title="With these settings it can">
            <List size="sm">
              <List.Item>See the conversation, read its own code and use a scratch folder</List.Item>
              {grants.map((grant) => (
                <List.Item key={grant}>{explain(grant, execution) ?? `“${grant}” is not a grant`}</List.Item>
              ))}
            </List>
          </Notice>
        </>
      )}
    </Section>
  );
}
