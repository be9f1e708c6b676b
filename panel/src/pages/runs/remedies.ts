// What each fault means, and what to do. The type makes a new code an error here until it has both.

import type { Schemas } from "../../api/client";
import type { Rank } from "../../session/session";

interface Place {
  label: string;
  href: string;
  rank: Rank;
}

const PLUGINS: Place = { label: "Open Plugins", href: "/plugins", rank: "operator" };
const MODEL: Place = { label: "Open the model settings", href: "/settings/model", rank: "operator" };
const BUDGETS: Place = { label: "Open the budgets", href: "/settings/budgets", rank: "admin" };
const WORKSPACE: Place = { label: "Open the workspace's settings", href: "/settings/workspace", rank: "admin" };

const BEYOND_READ_ONLY = "An operator can make the plugin sandboxed, or disable it.";

export const REMEDIES: Record<Schemas["RunError"]["code"], [meaning: string, remedy: string, place?: Place]> = {
  input_invalid: ["The prompt cannot be used", "Correct it, and send it again."],
  plugin_failed: ["A plugin did not load", "An operator can see why on its page.", PLUGINS],
  extension_configuration_invalid: ["The plugin settings cannot be used", "An operator must correct them.", PLUGINS],
  extension_configuration_changed: ["The plugins were changed during the run", "Send the prompt again."],
  extension_changed: [
    "A plugin's files have changed",
    "An operator reviews the changed files, and pins the plugin again.",
    PLUGINS,
  ],
  extension_load_failed: ["A plugin did not load", "An operator can press Check on its page to see why.", PLUGINS],
  extension_tool_not_granted: [
    "A plugin has a tool that was not declared",
    "An operator adds the tool to the plugin's entry, or disables the plugin.",
    PLUGINS,
  ],
  extension_tool_collision: ["Two plugins have a tool of one name", "An operator disables one of them.", PLUGINS],
  extension_hook_failed: ["A plugin's hook failed", "An operator mends the plugin, or disables it.", PLUGINS],
  extension_api_unsupported: ["A read-only plugin tried to do more", BEYOND_READ_ONLY, PLUGINS],
  extension_event_unsupported: ["A read-only plugin asked for an event beyond it", BEYOND_READ_ONLY, PLUGINS],
  model_unknown: ["The model does not exist", "An operator chooses another.", MODEL],
  model_key_missing: ["There is no model with a key", "An operator chooses a model, and saves its key.", MODEL],
  model_key_refused: ["The provider refused the key", "An operator replaces it, and sends a test request.", MODEL],
  model_rejected: ["The provider refused the request", "It would again. Change the prompt or the model.", MODEL],
  model_unavailable: ["The provider did not answer", "Pier has used up its retries. Send another prompt to go on."],
  context_overflow: [
    "The input does not fit the model",
    "Shorten it, start a new thread, or use a larger model.",
    MODEL,
  ],
  answer_truncated: ["The answer reached its token limit", "Ask for the rest, or for a shorter answer."],
  run_budget_exceeded: ["The run's budget is spent", "Split the task, or have an admin raise the budget.", BUDGETS],
  month_budget_exceeded: ["This month's budget is spent", "An admin can raise it. It renews each UTC month.", BUDGETS],
  request_limit_reached: [
    "The run made too many model requests",
    "The model may be looping. Send another prompt, or have an admin raise the limit.",
    BUDGETS,
  ],
  run_revoked: ["Its member left the workspace", "Another member can send the prompt again."],
  workspace_paused: ["The workspace is paused", "Send the prompt again once an admin has resumed it.", WORKSPACE],
  deployment_paused: ["Every workspace is paused", "Send the prompt again once the first operator has resumed them."],
  cancelled: ["The run was stopped", "What its tools had already done stands."],
  suspended: ["The run was put down unfinished", "A worker takes it up again by itself."],
  superseded: ["A newer prompt took its place", "Its input and results stay in the thread."],
  crash_loop: [
    "The run crashed five times",
    "An operator should look at the process's log, and at the plugins.",
    PLUGINS,
  ],
  storage_failed: ["The database failed", "An operator should look at the disk space and the process's log."],
};
