import { Group, Text } from "@mantine/core";
import { KeyRound } from "lucide-react";
import { DialogButton } from "./forms";

export function SecretList({ names, remove }: { names: string[]; remove(name: string): Promise<unknown> }) {
  if (names.length === 0) return <Text c="dimmed">None is saved.</Text>;
  return names.map((name) => (
    <Group key={name} gap="sm" wrap="nowrap">
      <KeyRound size={15} />
      <Text className="mono" flex={1}>
        {name}
      </Text>
      <DialogButton small danger label="Remove" title={`Remove ${name}`} verb="Remove" act={() => remove(name)}>
        <Text>Whatever needs it fails until you save another.</Text>
      </DialogButton>
    </Group>
  ));
}
