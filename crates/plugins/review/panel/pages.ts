import { MessageSquareCode } from "lucide-react";
import type { TeamPages } from "../../../../panel/src/pages/plugins/teams";
import { ReviewPage } from "./ReviewPage";

export const team: TeamPages = { name: "review", icon: MessageSquareCode, pages: { "/review": ReviewPage } };
