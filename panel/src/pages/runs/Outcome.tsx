import { Anchor, Text } from "@mantine/core";
import { Link } from "wouter";
import type { Schemas } from "../../api/client";
import { capitalised, sentence } from "../../format";
import { Notice, Status, type Tone } from "../../parts/states";
import { useSession } from "../../session/session";
import { REMEDIES } from "./remedies";

export type Run = Schemas["Run"];

export const TONES: Record<Run["state"], Tone> = {
  queued: "neutral",
  running: "busy",
  completed: "good",
  failed: "bad",
  cancelled: "neutral",
};

export const hasEnded = (run: Run): boolean => run.state !== "queued" && run.state !== "running";

export const elapsed = (run: Run): number =>
  Math.max(0, (run.finishedAt ? Date.parse(run.finishedAt) : Date.now()) - Date.parse(run.createdAt));

export function RunState({ run }: { run: Run }) {
  return <Status tone={TONES[run.state]}>{capitalised(run.state)}</Status>;
}

export function Fault({ run: { error, state } }: { run: Run }) {
  const { is } = useSession();
  if (!error) return null;
  const [meaning, remedy, place] = REMEDIES[error.code];
  return (
    <Notice tone={TONES[state]} title={meaning}>
      <Text>
        {remedy}{" "}
        {place && is(place.rank) && (
          <Anchor component={Link} href={place.href}>
            {place.label}
          </Anchor>
        )}
      </Text>
      <Text size="xs" c="dimmed">
        <span className="mono">{error.code}</span> · {sentence(error.message)}
      </Text>
    </Notice>
  );
}
