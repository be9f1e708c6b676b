import { Group, Stack, Text } from "@mantine/core";

const STEPS = ["Account", "Model and key", "Test"];

export function Progress({ step }: { step: number }) {
  return (
    <Group component="ol" grow gap="xs" m={0} p={0} aria-label="Set-up">
      {STEPS.map((name, at) => (
        <Stack component="li" key={name} gap={6} aria-current={at === step ? "step" : undefined}>
          <div className="track" style={{ background: at <= step ? "var(--chart)" : "var(--line)" }} />
          <Text size="xs" fw={500} c={at === step ? undefined : "dimmed"}>
            {at + 1}. {name}
          </Text>
        </Stack>
      ))}
    </Group>
  );
}
