import { SimpleGrid, Text } from "@mantine/core";
import type { ReactNode } from "react";

export function Stats({ of }: { of: Record<string, ReactNode> }) {
  return (
    <SimpleGrid component="dl" cols={{ base: 2, md: 4 }} m={0}>
      {Object.entries(of).map(([label, value]) => (
        <div key={label} className="card" style={{ padding: "14px 16px" }}>
          <Text component="dt" size="xs" c="dimmed">
            {label}
          </Text>
          <Text component="dd" fz={20} fw={600} m={0} className="wrap">
            {value}
          </Text>
        </div>
      ))}
    </SimpleGrid>
  );
}

/** A bar from `start` to `start + share`, both parts of 1. The text beside it gives the figures. */
export function Track({ share, start = 0, tone }: { share: number; start?: number; tone?: "warn" | "bad" | "busy" }) {
  const percent = (part: number, most: number) => `${100 * Math.max(0, Math.min(most, part || 0))}%`;
  return (
    <div className="track" aria-hidden>
      <div data-tone={tone} style={{ marginLeft: percent(start, 0.99), width: percent(share, 1) }} />
    </div>
  );
}
