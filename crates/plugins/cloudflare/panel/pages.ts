import { Cloud } from "lucide-react";
import type { TeamPages } from "../../../../panel/src/pages/plugins/teams";
import { CloudflarePage } from "./CloudflarePage";

export const team: TeamPages = { name: "cloudflare", icon: Cloud, pages: { "/cloudflare": CloudflarePage } };
