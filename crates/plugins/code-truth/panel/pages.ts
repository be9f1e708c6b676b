import { SearchCode } from "lucide-react";
import type { TeamPages } from "../../../../panel/src/pages/plugins/teams";
import { CodeTruthPage } from "./CodeTruthPage";

export const team: TeamPages = { name: "code-truth", icon: SearchCode, pages: { "/code-truth": CodeTruthPage } };
