// The repositories that Codex may work on, and each one's rules.

import { Anchor, Button, MultiSelect, NativeSelect, SimpleGrid, Switch, Textarea, TextInput } from "@mantine/core";
import { useState } from "react";
import { Link } from "wouter";
import { queries, type Schemas } from "../../../../panel/src/api/client";
import { Section } from "../../../../panel/src/parts/Page";
import { Loaded, Notice } from "../../../../panel/src/parts/states";
import { useMembers, useSession } from "../../../../panel/src/session/session";

type Rules = Schemas["CodexRepository"];

const POLICIES = [
  { value: "reviewed", label: "Reviewed: they approve a proposal" },
  { value: "direct", label: "Direct: their message is enough" },
];

export function Repositories({ all, set }: { all: Rules[]; set(all: Rules[]): void }) {
  const github = queries.useQuery("get", "/api/admin/workspaces/{workspace}/plugins/github", useSession().here);
  return (
    <Loaded query={github}>
      {({ repositories }) => {
        const others = repositories.filter(({ id }) => !all.some((rules) => rules.id === id));
        return (
          <>
            {all.map((rules) => (
              <Repository
                key={rules.id}
                rules={rules}
                connected={repositories.find(({ id }) => id === rules.id)}
                change={(changes) => set(all.map((it) => (it === rules ? { ...it, ...changes } : it)))}
                remove={() => set(all.filter((it) => it !== rules))}
              />
            ))}
            {repositories.length === 0 && (
              <Notice tone="neutral" title="No repository is connected">
                <Anchor component={Link} href="/plugins/github">
                  Connect GitHub and choose repositories
                </Anchor>
              </Notice>
            )}
            {others.length > 0 && (
              <NativeSelect
                label="Add a repository"
                data={[
                  { value: "", label: "Choose one" },
                  ...others.map((it) => ({ value: `${it.id}`, label: it.fullName })),
                ]}
                value=""
                onChange={({ target }) => set([...all, { id: Number(target.value), maintainers: [] }])}
              />
            )}
          </>
        );
      }}
    </Loaded>
  );
}

interface RepositoryProps {
  rules: Rules;
  connected?: Schemas["GithubRepository"];
  change(changes: Partial<Rules>): void;
  remove(): void;
}

function Repository({ rules, connected, change, remove }: RepositoryProps) {
  const { members, nameOf } = useMembers();
  const name = connected?.fullName ?? `Repository ${rules.id}`;
  const people = [...new Set([...members.map(({ id }) => id), ...rules.maintainers])];
  return (
    <Section
      title={name}
      actions={
        <Button variant="default" size="compact-sm" aria-label={`Remove ${name}`} onClick={remove}>
          Remove
        </Button>
      }
    >
      {!connected && <Notice tone="warn">The GitHub connection no longer has it, so Codex does not work on it.</Notice>}
      <MultiSelect
        label="Maintainers"
        description="Only they can start tasks, whatever their role."
        searchable
        data={people.map((id) => ({ value: id, label: nameOf(id) }))}
        value={rules.maintainers}
        onChange={(maintainers) => change({ maintainers })}
      />
      <SimpleGrid cols={{ base: 1, xs: 2 }}>
        <NativeSelect
          label="Policy"
          data={POLICIES}
          value={rules.policy ?? "reviewed"}
          onChange={({ target }) => change({ policy: target.value as Rules["policy"] })}
        />
        <TextInput
          label="Base branch"
          placeholder={connected?.defaultBranch}
          value={rules.baseBranch ?? ""}
          onChange={({ target }) => change({ baseBranch: target.value.trim() || null })}
        />
      </SimpleGrid>
      {rules.policy === "direct" && (
        <Switch
          label="Open a pull request without being asked"
          checked={rules.publishByDefault ?? false}
          onChange={({ target }) => change({ publishByDefault: target.checked })}
        />
      )}
      <Commands
        label="Setup commands"
        description="One a line. They run before Codex does, without credentials."
        commands={rules.setup}
        set={(setup) => change({ setup })}
      />
      <Commands
        label="Check commands"
        description="One a line. A change must pass them all. Without any, Codex chooses."
        commands={rules.checks}
        set={(checks) => change({ checks })}
      />
    </Section>
  );
}

interface CommandsProps {
  label: string;
  description: string;
  commands?: string[];
  set(commands: string[]): void;
}

const commandsIn = (text: string): string[] => text.split("\n").filter((line) => line.trim() !== "");

function Commands({ commands = [], set, ...texts }: CommandsProps) {
  // Blank lines are no commands, and still have to stay while someone types.
  const [typed, setTyped] = useState("");
  const joined = commands.join("\n");
  return (
    <Textarea
      {...texts}
      rows={2}
      resize="vertical"
      spellCheck={false}
      classNames={{ input: "mono" }}
      value={commandsIn(typed).join("\n") === joined ? typed : joined}
      onChange={({ target }) => {
        setTyped(target.value);
        set(commandsIn(target.value));
      }}
    />
  );
}
