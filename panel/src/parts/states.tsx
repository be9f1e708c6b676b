// What stands in for content that is missing, on its way or refused.

import { Button, Skeleton, Stack, Text } from "@mantine/core";
import { CircleAlert, CircleCheck, Info, type LucideIcon, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { sentence } from "../format";

export type Tone = "neutral" | "good" | "warn" | "bad" | "busy";

const ICONS = { neutral: Info, busy: Info, good: CircleCheck, warn: TriangleAlert, bad: CircleAlert };

export function Status({ tone, children }: { tone: Tone; children: ReactNode }) {
  return (
    <span className="status" data-tone={tone}>
      {children}
    </span>
  );
}

export function Notice({ tone, title, children }: { tone: Tone; title?: string; children?: ReactNode }) {
  const Icon = ICONS[tone];
  return (
    <div className="notice" data-tone={tone} role={tone === "bad" ? "alert" : "status"}>
      <Icon size={17} />
      <Stack gap={6} className="wrap" flex={1}>
        {title && <Text fw={600}>{title}</Text>}
        {children}
      </Stack>
    </div>
  );
}

export function Failure({ error }: { error: unknown }) {
  return error instanceof Error && <Notice tone="bad">{sentence(error.message)}</Notice>;
}

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  children: ReactNode;
  action?: ReactNode;
}

export function Empty({ icon: Icon, title, children, action }: EmptyProps) {
  return (
    <Stack align="center" gap={6} px="md" py={48} ta="center">
      <span className="glyph">
        <Icon size={18} />
      </span>
      <Text fw={600} size="md" mt={6}>
        {title}
      </Text>
      <Text c="dimmed" maw={420} mb={action ? "sm" : 0}>
        {children}
      </Text>
      {action}
    </Stack>
  );
}

interface LoadedProps<T> {
  query: { data: T | undefined; error: unknown; refetch(): unknown };
  children(data: T): ReactNode;
}

/** Data that cannot be read again stays on screen, under the reason. */
export function Loaded<T>({ query: { data, error, refetch }, children }: LoadedProps<T>) {
  return (
    <>
      {error instanceof Error && (
        <Notice tone="bad" title={data === undefined ? "This could not be loaded" : "This may be out of date"}>
          {sentence(error.message)}
          <Button variant="default" size="xs" w="fit-content" onClick={() => refetch()}>
            Try again
          </Button>
        </Notice>
      )}
      {data !== undefined && children(data)}
      {data === undefined && !error && (
        <Stack role="status" aria-label="Loading" aria-busy gap="sm">
          {["100%", "100%", "60%"].map((width, at) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: the rows never change.
            <Skeleton key={at} height={44} width={width} />
          ))}
        </Stack>
      )}
    </>
  );
}
