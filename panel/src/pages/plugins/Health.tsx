// How a plugin is doing: in a word for its card, and in full for its page.

import { List, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { counted, sentence } from "../../format";
import { Notice, Status } from "../../parts/states";
import type { PluginStatus } from "./registry";

/** Files that are changed or gone fail the load too, and are the better explanation. */
const loadFailure = ({ code, lastLoad }: PluginStatus) =>
  lastLoad?.state === "failed" && code !== "changed" && code !== "unavailable" ? lastLoad : undefined;

export function Statuses({ enabled, status }: { enabled: boolean; status?: PluginStatus }) {
  return (
    <>
      <Status tone={enabled ? "good" : "neutral"}>{enabled ? "Enabled" : "Disabled"}</Status>
      {status?.code === "verified" && <Status tone="neutral">Files verified</Status>}
      {status?.code === "changed" && <Status tone="warn">Files changed</Status>}
      {status?.code === "unavailable" && <Status tone="bad">Files unavailable</Status>}
      {status && loadFailure(status) && <Status tone="bad">Failed to load</Status>}
      {!!status?.problems.length && <Status tone="warn">{counted(status.problems.length, "problem")}</Status>}
    </>
  );
}

/** `remedy` is offered for files that have changed. */
export function Health({ status, remedy }: { status?: PluginStatus; remedy?: ReactNode }) {
  if (!status) return null;
  const { code, enabled, problems } = status;
  const failure = loadFailure(status);
  const effect = enabled ? "Runs in this workspace are refused until" : "It stays as it is until";
  return (
    <>
      {code === "verified" && (
        <Notice tone="good" title="Files verified">
          They are the files that you pinned. That does not say that the plugin works: Check does.
        </Notice>
      )}
      {code === "changed" && (
        <Notice tone="warn" title="Its files have changed since you pinned them">
          <List size="sm">
            {status.changed.map(({ path, change }) => (
              <List.Item key={path}>
                <span className="mono">{path}</span> was {change}
              </List.Item>
            ))}
          </List>
          <Text>
            {effect} you pin it again. Review the code first. {!enabled && "Enabling it pins it too."}
          </Text>
          {remedy}
        </Notice>
      )}
      {code === "unavailable" && (
        <Notice tone="bad" title="Its files cannot be read">
          <Text>{sentence(status.problem ?? "")}</Text>
          <Text>
            {enabled && "Runs in this workspace are refused. "}Restore the file, correct the path, or remove it.
          </Text>
        </Notice>
      )}
      {failure && (
        <Notice tone="bad" title="It failed to load">
          <Text>{sentence(failure.message)}</Text>
          <Text className="mono">{failure.code}</Text>
        </Notice>
      )}
      {[...new Set(problems)].map((problem) => (
        <Notice key={problem} tone="warn">
          {sentence(problem)}
        </Notice>
      ))}
    </>
  );
}
