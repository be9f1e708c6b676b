import { CircleDot } from "lucide-react";
import type { TeamPages } from "../../../../panel/src/pages/plugins/teams";
import { GithubPage } from "./GithubPage";

export const team: TeamPages = { name: "github", icon: CircleDot, pages: { "/github": GithubPage } };
