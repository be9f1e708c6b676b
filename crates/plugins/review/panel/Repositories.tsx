import { Anchor, Checkbox, NativeSelect, Stack, Switch, Text } from "@mantine/core";
import { Link } from "wouter";
import type { Schemas } from "../../../../panel/src/api/client";
import { Section } from "../../../../panel/src/parts/Page";
import { Notice } from "../../../../panel/src/parts/states";

type Candidate = Schemas["ReviewCandidate"];
type Policy = Schemas["ReviewRepository"];

const DEFAULTS = { autoReview: true, reviewStrangers: false, acceptRequests: true, allowFixes: false };

interface Props {
  candidates: Candidate[];
  chosen: Policy[];
  onChange(chosen: Policy[]): void;
}

export function Repositories({ candidates, chosen, onChange }: Props) {
  const others = (id: number) => chosen.filter((policy) => policy.id !== id);
  const gone = chosen.filter(({ id }) => !candidates.some((candidate) => candidate.id === id));
  return (
    <Section
      title="Repositories"
      about={
        <>
          They come from{" "}
          <Anchor component={Link} href="/plugins/codex">
            Codex's settings
          </Anchor>
          , with their maintainers, checks and model.
        </>
      }
    >
      {candidates.length === 0 && <Notice tone="neutral">Codex is off, or has no repository yet.</Notice>}
      {candidates.map((candidate) => (
        <Repository
          key={candidate.id}
          candidate={candidate}
          policy={chosen.find(({ id }) => id === candidate.id)}
          onChange={(policy) => onChange([...others(candidate.id), ...(policy ? [policy] : [])])}
        />
      ))}
      {gone.map(({ id }) => (
        <Checkbox
          key={id}
          checked
          label={`Repository ${id}`}
          description="Codex no longer has it. Clear it to save."
          onChange={() => onChange(others(id))}
        />
      ))}
    </Section>
  );
}

interface RepositoryProps {
  candidate: Candidate;
  policy?: Policy;
  onChange(policy?: Policy): void;
}

function Repository({ candidate: { id, fullName, isDirect, maintainers }, policy, onChange }: RepositoryProps) {
  const initial = { id, reviewer: maintainers[0]?.id ?? "", ...DEFAULTS };
  const set = (changes: Partial<Policy>) => onChange({ ...initial, ...policy, ...changes });
  const reviewers = maintainers.map(({ id, name }) => ({ value: id, label: name }));
  if (policy && !maintainers.some(({ id }) => id === policy.reviewer)) {
    reviewers.unshift({ value: policy.reviewer, label: "No longer a maintainer: choose another" });
  }
  const unlinked = maintainers.filter(({ login }) => !login).map(({ name }) => name);
  return (
    <Stack role="group" aria-label={fullName} gap="sm">
      <Checkbox
        label={fullName}
        fw={600}
        className="wrap"
        checked={policy !== undefined}
        onChange={(event) => onChange(event.target.checked ? initial : undefined)}
      />
      {policy && (
        <Stack gap="sm" pl={32}>
          <Switch
            label="Review automatically"
            description="Each new commit of a pull request that is not a draft, from a collaborator or a linked member."
            checked={policy.autoReview}
            onChange={(event) => set({ autoReview: event.target.checked, reviewStrangers: false })}
          />
          <Switch
            label="Include strangers"
            description="In a public repository, anyone can then spend the workspace's budget. Set a monthly one first."
            checked={policy.reviewStrangers}
            disabled={!policy.autoReview}
            onChange={(event) => set({ reviewStrangers: event.target.checked })}
          />
          <NativeSelect
            label="Reviewer"
            description="Owns the automatic reviews, and is charged for them."
            maw={420}
            data={reviewers}
            value={policy.reviewer}
            onChange={(event) => set({ reviewer: event.target.value })}
          />
          <Switch
            label="Accept tags"
            description="Maintainers ask for reviews and read-only answers."
            checked={policy.acceptRequests}
            onChange={(event) => set({ acceptRequests: event.target.checked, allowFixes: false })}
          />
          <Switch
            label="Allow fixes"
            description={
              isDirect
                ? "A tag from a maintainer who can push adds a checked commit, with no further approval."
                : "This needs the direct policy in Codex's settings."
            }
            checked={policy.allowFixes}
            disabled={!policy.allowFixes && !(isDirect && policy.acceptRequests)}
            onChange={(event) => set({ allowFixes: event.target.checked })}
          />
          {policy.acceptRequests && unlinked.length > 0 && (
            <Notice tone="warn">
              <Text>Tags are ignored from maintainers with no linked GitHub account: {unlinked.join(", ")}.</Text>
            </Notice>
          )}
        </Stack>
      )}
    </Stack>
  );
}
