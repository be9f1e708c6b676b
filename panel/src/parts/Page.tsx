import { Anchor, Group, Stack, Text, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import { ChevronLeft, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";

interface Heading {
  title: string;
  about?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

interface PageProps extends Heading {
  back?: [label: string, href: string];
  narrow?: boolean;
}

export function Page({ title, about, actions, back, narrow, children }: PageProps) {
  useDocumentTitle(`${title} · Pier`);
  return (
    <Stack className="page" data-narrow={narrow} gap="lg">
      <Stack gap={6}>
        {back && (
          <Anchor component={Link} href={back[1]} c="dimmed" underline="hover" w="fit-content">
            <Group gap={2} component="span">
              <ChevronLeft size={15} />
              {back[0]}
            </Group>
          </Anchor>
        )}
        <Group justify="space-between">
          <Title className="wrap">{title}</Title>
          {actions && <Group gap="xs">{actions}</Group>}
        </Group>
        {about && (
          <Text c="dimmed" component="div" className="wrap">
            {about}
          </Text>
        )}
      </Stack>
      {children}
    </Stack>
  );
}

export function Section({ title, about, actions, children }: Heading) {
  return (
    <Stack component="section" className="card" p="lg">
      <Group justify="space-between">
        <div style={{ flex: "1 1 220px" }}>
          <Title order={2}>{title}</Title>
          {about && (
            <Text c="dimmed" mt={2}>
              {about}
            </Text>
          )}
        </div>
        {actions}
      </Group>
      {children}
    </Stack>
  );
}

interface TileProps {
  href: string;
  icon: LucideIcon;
  title: string;
  kind: string;
  about: string;
  children: ReactNode;
}

/** A compact card that opens a page of its own. Its children are its statuses. */
export function Tile({ href, icon: Icon, title, kind, about, children }: TileProps) {
  return (
    <Link href={href} className="card tile">
      <Group gap="sm" wrap="nowrap">
        <span className="glyph">
          <Icon size={18} />
        </span>
        <div className="wrap">
          <Text fw={600} truncate>
            {title}
          </Text>
          <Text size="xs" c="dimmed">
            {kind}
          </Text>
        </div>
      </Group>
      <Text c="dimmed" lineClamp={2} className="wrap">
        {about}
      </Text>
      <Group gap={6} mt="auto">
        {children}
      </Group>
    </Link>
  );
}

export const TILES = { base: 1, xs: 2, lg: 3 };
