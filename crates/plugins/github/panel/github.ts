import { queries, type Schemas } from "../../../../panel/src/api/client";
import { useSession } from "../../../../panel/src/session/session";

export type Github = Schemas["GithubView"];

export const GITHUB = "/api/admin/workspaces/{workspace}/plugins/github";

export const useGithub = () => queries.useQuery("get", GITHUB, useSession().here);
