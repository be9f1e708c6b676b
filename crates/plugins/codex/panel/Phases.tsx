// The steps of a task in the order in which they ran, and a log for each phase.

import { Box, Group, Stack, Text } from "@mantine/core";
import { queries, type Schemas } from "../../../../panel/src/api/client";
import { capitalised, duration } from "../../../../panel/src/format";
import { Fold } from "../../../../panel/src/parts/Fold";
import { LIVE_MS } from "../../../../panel/src/parts/filters";
import { Section } from "../../../../panel/src/parts/Page";
import { Track } from "../../../../panel/src/parts/Stats";
import { Loaded, Status, type Tone } from "../../../../panel/src/parts/states";
import type { Task, TaskPath } from "./TaskPage";

type Step = Schemas["TaskStep"];

const TONES: Record<Step["outcome"], Tone> = { running: "busy", done: "good", failed: "bad", interrupted: "warn" };

const lengthOf = ({ outcome, startedAt, durationMs }: Step): number =>
  durationMs ?? (outcome === "running" ? Math.max(0, Date.now() - Date.parse(startedAt)) : 0);

export function Phases({ task: { steps }, path }: { task: Task; path: TaskPath }) {
  const lengths = steps.map(lengthOf);
  const until = (end: number) => lengths.slice(0, end).reduce((total, length) => total + length, 0);
  const whole = until(steps.length);
  if (steps.length === 0) return <Section title="Phases" about="None has started." />;
  return (
    <>
      <Section title="Phases">
        <Stack component="ol" gap={8} m={0} p={0}>
          {steps.map((step, at) => (
            <Group component="li" key={`${step.phase} ${step.startedAt}`} gap="sm" wrap="nowrap">
              <Text fw={500} w={84} flex="none">
                {capitalised(step.phase)}
              </Text>
              <Group w={104} flex="none">
                <Status tone={TONES[step.outcome]}>{capitalised(step.outcome)}</Status>
              </Group>
              <Box flex={1} visibleFrom="xs">
                <Track
                  start={until(at) / whole}
                  share={lengthOf(step) / whole}
                  tone={step.outcome === "failed" ? "bad" : undefined}
                />
              </Box>
              <Text size="xs" c="dimmed" className="figure" ml="auto" w={76} ta="right" flex="none">
                {lengths[at] ? duration(lengthOf(step)) : "–"}
              </Text>
            </Group>
          ))}
        </Stack>
      </Section>
      <Section title="Logs" about="The end of what each phase has printed, without secrets.">
        <Stack gap="xs">
          {[...new Set(steps.map((step) => step.phase))].map((phase) => (
            <Fold key={phase} summary={`${capitalised(phase)} log`}>
              <Log path={{ ...path, phase }} />
            </Fold>
          ))}
        </Stack>
      </Section>
    </>
  );
}

function Log({ path }: { path: TaskPath & { phase: string } }) {
  const log = queries.useQuery(
    "get",
    "/api/admin/workspaces/{workspace}/plugins/{plugin}/tasks/{id}/logs/{phase}",
    { params: { path } },
    { refetchInterval: LIVE_MS },
  );
  return (
    <Loaded query={log}>
      {({ text }) =>
        text ? <pre className="plain mono wrap">{text}</pre> : <Text c="dimmed">It printed nothing.</Text>
      }
    </Loaded>
  );
}
