import { Button, Group, Text } from "@mantine/core";
import { useAction } from "../../api/changes";
import { api, type Schemas } from "../../api/client";
import { moment } from "../../format";
import { Fold, Plain } from "../../parts/Fold";
import { Failure, Notice, type Tone } from "../../parts/states";

const STATES: Record<Schemas["ActionState"], [Tone, string]> = {
  pending: ["warn", "The agent asks for your approval"],
  sending: ["busy", "Approved, and being sent"],
  succeeded: ["good", "Approved and done"],
  failed: ["bad", "Approved, but it failed and had no effect"],
  unknown: ["warn", "Approved, but its outcome is unknown. It is never sent again."],
  rejected: ["neutral", "Rejected. Nothing was sent."],
  expired: ["neutral", "Expired. Nothing was sent."],
  revoked: ["neutral", "Revoked. Nothing was sent."],
};

export function Approval({ action }: { action: Schemas["Action"] }) {
  const { id, state, hash, result, error } = action;
  const params = { path: { id } };
  const deciding = useAction((verb: "approve" | "reject" | "reconcile") =>
    verb === "approve"
      ? api.POST("/api/v1/actions/{id}/approve", { params, body: { hash } })
      : api.POST(`/api/v1/actions/{id}/${verb}`, { params }),
  );
  const button = (label: string, verb: Parameters<typeof deciding.mutate>[0]) => (
    <Button
      size="xs"
      w="fit-content"
      variant={verb === "approve" ? "filled" : "default"}
      disabled={deciding.isPending}
      onClick={() => deciding.mutate(verb)}
    >
      {label}
    </Button>
  );
  const [tone, title] = STATES[state];
  return (
    <Notice tone={tone} title={title}>
      <Text style={{ whiteSpace: "pre-wrap" }}>{action.preview}</Text>
      <Fold summary={`Exactly what ${action.kind} sends`}>
        <Plain text={JSON.stringify(action.payload, null, 2)} />
      </Fold>
      {result != null && <Plain text={typeof result === "string" ? result : JSON.stringify(result, null, 2)} />}
      {error && <Text className="mono">{error}</Text>}
      <Failure error={deciding.error} />
      {state === "pending" && (
        <Group gap="xs">
          {button("Approve", "approve")}
          {button("Reject", "reject")}
          <Text size="xs" c="dimmed">
            Until {moment(action.expiresAt)}
          </Text>
        </Group>
      )}
      {state === "unknown" && button("Look for its effect", "reconcile")}
    </Notice>
  );
}
