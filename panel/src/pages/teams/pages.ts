// The pages of the built-ins for teams. A card links to the one that has its built-in's name.

import type { ComponentType } from "react";
import { CloudflarePage } from "./cloudflare/CloudflarePage";
import { GithubPage } from "./github/GithubPage";

/** By their patterns below `/plugins`. */
export const TEAM_PAGES: Record<string, ComponentType> = {
  "/cloudflare": CloudflarePage,
  "/github": GithubPage,
};
