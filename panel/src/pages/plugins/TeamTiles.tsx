import { Blocks } from "lucide-react";
import { queries } from "../../api/client";
import { Tile } from "../../parts/Page";
import { useSession } from "../../session/session";
import { Statuses } from "./Health";
import { TEAMS } from "./teams";

export const useTeamPlugins = () =>
  queries.useQuery("get", "/api/admin/workspaces/{workspace}/builtins/teams", useSession().here);

export function TeamTiles() {
  return useTeamPlugins().data?.map(({ name, title, summary, enabled }) => (
    <Tile
      key={name}
      href={`/plugins/${name}`}
      icon={TEAMS.find((team) => team.name === name)?.icon ?? Blocks}
      title={title}
      kind="Built in · For teams"
      about={summary}
    >
      <Statuses enabled={enabled} />
    </Tile>
  ));
}
