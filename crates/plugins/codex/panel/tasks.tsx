// What the list of tasks and a task's page share.

import type { Schemas } from "../../../../panel/src/api/client";
import { Status, type Tone } from "../../../../panel/src/parts/states";

export type TaskSummary = Schemas["TaskSummary"];

const STATES: Record<Schemas["TaskState"], [label: string, tone: Tone]> = {
  queued: ["Queued", "busy"],
  creating_issue: ["Creating its issue", "busy"],
  working: ["Working", "busy"],
  publishing: ["Publishing", "busy"],
  waiting: ["Waiting for an answer", "warn"],
  review: ["Ready for review", "good"],
  succeeded: ["Succeeded", "good"],
  failed: ["Failed", "bad"],
  cancelled: ["Cancelled", "neutral"],
  unknown: ["Outcome unknown", "warn"],
};

export const isActive = ({ state }: TaskSummary): boolean => STATES[state][1] === "busy";

export const canCancel = (task: TaskSummary): boolean =>
  !task.cancelRequested && (isActive(task) || task.state === "waiting" || task.state === "review");

export function TaskState({ task }: { task: TaskSummary }) {
  const [label, tone] = STATES[task.state];
  return <Status tone={tone}>{task.cancelRequested && isActive(task) ? "Stopping" : label}</Status>;
}
