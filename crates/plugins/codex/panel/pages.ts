import { GitPullRequestDraft } from "lucide-react";
import type { TeamPages } from "../../../../panel/src/pages/plugins/teams";
import { CodexPage } from "./CodexPage";
import { TaskPage } from "./TaskPage";

export const team: TeamPages = {
  name: "codex",
  icon: GitPullRequestDraft,
  pages: { "/codex": CodexPage, "/:plugin/tasks/:id": TaskPage },
};
