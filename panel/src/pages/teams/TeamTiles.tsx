import {
  Blocks,
  CircleDot,
  Cloud,
  GitPullRequestDraft,
  type LucideIcon,
  MessageSquareCode,
  SearchCode,
} from "lucide-react";
import { queries } from "../../api/client";
import { Tile } from "../../parts/Page";
import { useSession } from "../../session/session";
import { Statuses } from "../plugins/Health";

const ICONS: Record<string, LucideIcon> = {
  github: CircleDot,
  "code-truth": SearchCode,
  cloudflare: Cloud,
  codex: GitPullRequestDraft,
  review: MessageSquareCode,
};

export const useTeamPlugins = () =>
  queries.useQuery("get", "/api/admin/workspaces/{workspace}/builtins/teams", useSession().here);

export function TeamTiles() {
  return useTeamPlugins().data?.map(({ name, title, summary, enabled }) => (
    <Tile
      key={name}
      href={`/plugins/${name}`}
      icon={ICONS[name] ?? Blocks}
      title={title}
      kind="Built in · For teams"
      about={summary}
    >
      <Statuses enabled={enabled} />
    </Tile>
  ));
}
