import { Group, Stack, Text, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import type { ReactNode } from "react";
import logo from "../logo.svg";

export function Brand() {
  return (
    <Group gap={10}>
      <img src={logo} alt="" width={28} height={28} />
      <Text fw={700} size="lg">
        Pier
      </Text>
    </Group>
  );
}

interface DoorwayProps {
  title: string;
  about?: ReactNode;
  /** Between the brand and the card. */
  above?: ReactNode;
  children: ReactNode;
}

/** A page outside the panel's frame. */
export function Doorway({ title, about, above, children }: DoorwayProps) {
  useDocumentTitle(`${title} · Pier`);
  return (
    <Stack component="main" maw={above ? 560 : 440} mx="auto" px="md" pt="9vh" pb="xl" gap="xl">
      <Group justify="center">
        <Brand />
      </Group>
      {above}
      <Stack className="card" p="clamp(18px, 5vw, 32px)">
        <div>
          <Title fz={20}>{title}</Title>
          <Text c="dimmed" mt={4}>
            {about}
          </Text>
        </div>
        {children}
      </Stack>
    </Stack>
  );
}
