// The pages of the built-ins for teams. A card links to the one that has its built-in's name.

import type { ComponentType } from "react";
import { CloudflarePage } from "./cloudflare/CloudflarePage";
import { CodeTruthPage } from "./code-truth/CodeTruthPage";
import { CodexPage } from "./codex/CodexPage";
import { TaskPage } from "./codex/TaskPage";
import { GithubPage } from "./github/GithubPage";
import { ReviewPage } from "./review/ReviewPage";

/** By their patterns below `/plugins`. */
export const TEAM_PAGES: Record<string, ComponentType> = {
  "/cloudflare": CloudflarePage,
  "/code-truth": CodeTruthPage,
  "/codex": CodexPage,
  "/review": ReviewPage,
  "/:plugin/tasks/:id": TaskPage,
  "/github": GithubPage,
};
