// Every page, with the least rank that sees it. The API enforces the same; this only spares people its refusals.

import {
  Activity,
  BookOpen,
  ChartColumn,
  History,
  KeyRound,
  type LucideIcon,
  MessageSquare,
  Puzzle,
  ScrollText,
  Settings as Sliders,
  Store,
  Users,
} from "lucide-react";
import type { ComponentType } from "react";
import { Account } from "../pages/account/Account";
import { Chat } from "../pages/chat/Chat";
import { MarketPage, Markets } from "../pages/markets/Markets";
import { Members } from "../pages/members/Members";
import { Tokens } from "../pages/members/Tokens";
import { BuiltinPage } from "../pages/plugins/BuiltinPage";
import { CoreToolsPage } from "../pages/plugins/CoreToolsPage";
import { FilePage } from "../pages/plugins/FilePage";
import { ListedPage } from "../pages/plugins/ListedPage";
import { Plugins } from "../pages/plugins/Plugins";
import { TEAMS } from "../pages/plugins/teams";
import { Audit } from "../pages/records/Audit";
import { Logs } from "../pages/records/Logs";
import { RunPage } from "../pages/runs/RunPage";
import { Runs } from "../pages/runs/Runs";
import { Settings } from "../pages/settings/Settings";
import { NewSkill, SkillPage } from "../pages/skills/SkillPage";
import { Skills } from "../pages/skills/Skills";
import { Usage } from "../pages/usage/Usage";
import type { Rank } from "../session/session";

export interface Place {
  label: string;
  icon: LucideIcon;
  path: string;
  rank: Rank;
  /** By their patterns below `path`. */
  pages: Record<string, ComponentType>;
}

export const GROUPS: Record<string, Place[]> = {
  Work: [
    { label: "Chat", icon: MessageSquare, path: "/chat", rank: "member", pages: { "/:thread?": Chat } },
    { label: "Runs", icon: Activity, path: "/runs", rank: "member", pages: { "": Runs, "/:id": RunPage } },
    { label: "Usage", icon: ChartColumn, path: "/usage", rank: "member", pages: { "": Usage } },
  ],
  Agent: [
    {
      label: "Plugins",
      icon: Puzzle,
      path: "/plugins",
      rank: "operator",
      pages: {
        "": Plugins,
        "/new": FilePage,
        "/file/:id": FilePage,
        "/builtin/:name": BuiltinPage,
        "/core-tools": CoreToolsPage,
        "/listed": ListedPage,
        ...Object.fromEntries(TEAMS.flatMap((team) => Object.entries(team.pages))),
      },
    },
    { label: "Markets", icon: Store, path: "/markets", rank: "operator", pages: { "": Markets, "/*": MarketPage } },
    {
      label: "Skills",
      icon: BookOpen,
      path: "/skills",
      rank: "admin",
      pages: { "": Skills, "/new": NewSkill, "/edit/:slug": SkillPage },
    },
  ],
  Workspace: [
    { label: "Members", icon: Users, path: "/members", rank: "admin", pages: { "": Members } },
    { label: "API tokens", icon: KeyRound, path: "/tokens", rank: "member", pages: { "": Tokens } },
    { label: "Audit", icon: History, path: "/audit", rank: "admin", pages: { "": Audit } },
    { label: "Runtime logs", icon: ScrollText, path: "/logs", rank: "operator", pages: { "": Logs } },
    { label: "Settings", icon: Sliders, path: "/settings", rank: "admin", pages: { "/:tab?": Settings } },
  ],
};

export const PLACES: Pick<Place, "path" | "rank" | "pages">[] = [
  ...Object.values(GROUPS).flat(),
  { path: "/account", rank: "operator", pages: { "": Account } },
];
