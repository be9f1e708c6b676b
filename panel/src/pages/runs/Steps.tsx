// A run's timeline: each step with its place in the run's time.

import { Group, Loader, Stack, Text } from "@mantine/core";
import { type LucideIcon, MessageSquare, Sparkles, StickyNote, Wrench } from "lucide-react";
import type { ReactNode } from "react";
import { inputTokens, type Step, stepsOf } from "../../api/entries";
import type { LiveRun } from "../../api/stream";
import { count, dollars, duration } from "../../format";
import { Track } from "../../parts/Stats";
import { StepView } from "../chat/StepView";
import { elapsed, type Run } from "./Outcome";

interface Heading {
  icon: LucideIcon;
  title: string;
  facts?: string[];
  /** In milliseconds since the epoch, with its length. */
  span?: [start: number, length: number];
}

function headingOf(step: Step): Heading {
  switch (step.kind) {
    case "prompt":
      return { icon: MessageSquare, title: "Prompt" };
    case "note":
      return { icon: StickyNote, title: "Note" };
    case "reply": {
      const { provider, model, usage, timestamp, durationMs = 0 } = step.reply;
      const tokens = `${count(inputTokens(usage))} in, ${count(usage.output)} out`;
      const facts = [`${provider}/${model}`, tokens, dollars(usage.cost.total)];
      return { icon: Sparkles, title: "Model request", facts, span: [timestamp, durationMs] };
    }
    case "tool": {
      const { timestamp, durationMs = 0 } = step.result ?? {};
      return { icon: Wrench, title: "Tool call", span: timestamp ? [timestamp - durationMs, durationMs] : undefined };
    }
  }
}

export function Steps({ run, live }: { run: Run; live: LiveRun }) {
  const steps = stepsOf(live.entries);
  return (
    <Stack component="ol" className="timeline" gap={0} m={0} p={0}>
      {steps.map((step) => (
        <Item key={step.key} run={run} heading={headingOf(step)}>
          <StepView step={step} live={live} />
        </Item>
      ))}
      <Group component="li" gap="sm" c="dimmed">
        {!live.ended && <Loader size="xs" mx={9} />}
        {!live.ended && (live.questions.length > 0 ? "Waiting for its member to answer a question" : "Under way")}
        {live.ended && steps.length === 0 && "It ended before its prompt joined the thread."}
      </Group>
    </Stack>
  );
}

function Item({ run, heading, children }: { run: Run; heading: Heading; children: ReactNode }) {
  const { icon: Icon, title, facts = [], span } = heading;
  const whole = elapsed(run);
  return (
    <Group component="li" align="start" wrap="nowrap" gap="sm" pb="lg">
      <span className="glyph">
        <Icon size={16} />
      </span>
      <Stack gap="xs" flex={1} className="wrap">
        <Group gap="2px 12px" mih={34}>
          <Text fw={600}>{title}</Text>
          <Text size="xs" c="dimmed" flex="1 1 auto">
            {facts.join(" · ")}
          </Text>
          {span && (
            <Group gap="sm">
              <div style={{ width: 140 }}>
                <Track start={(span[0] - Date.parse(run.createdAt)) / whole} share={span[1] / whole} />
              </div>
              <Text size="xs" c="dimmed" className="figure" miw={48} ta="right">
                {duration(span[1])}
              </Text>
            </Group>
          )}
        </Group>
        {children}
      </Stack>
    </Group>
  );
}
