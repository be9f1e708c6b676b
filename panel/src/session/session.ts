// Who is logged in, and to which workspace.

import { createContext, use } from "react";
import { ApiError, api, bodyOf, credentials, queries, type Schemas } from "../api/client";

export const DEFAULT_WORKSPACE = "00000000-0000-4000-8000-000000000001";

/** In order of rights. */
export const RANKS = ["member", "admin", "owner", "operator"] as const;
export type Rank = (typeof RANKS)[number];

export interface Identity {
  name: string;
  rank: Rank;
  /** Missing for an operator who has none yet. */
  workspace?: Schemas["WorkspaceName"];
  workspaces: Schemas["WorkspaceName"][];
  /** Missing for an operator whose own member was removed. */
  member?: string;
  /** Whether they made the deployment's first account. */
  isFirst: boolean;
}

export interface Session extends Identity {
  workspace: Schemas["WorkspaceName"];
  /** The parameters of a route under the workspace. */
  here: { params: { path: { workspace: string } } };
  is(rank: Rank): boolean;
  /** Finds out again who is logged in, and forgets all that was read. */
  restart(): Promise<void>;
}

export const SessionContext = createContext<Session | null>(null);

export const useSession = (): Session => use(SessionContext) as Session;

/** A token stays in its tab. So does the workspace, and a new tab starts in the one that was chosen last. */
export const remembered = {
  token: (token: string) => sessionStorage.setItem("pier-token", token),
  workspace(id: string) {
    for (const storage of [sessionStorage, localStorage]) storage.setItem("pier-workspace", id);
  },
};

const unless = (status: number) => (error: unknown) => {
  if (!(error instanceof ApiError && error.status === status)) throw error;
};

export async function identify(): Promise<Identity | "setup" | "login"> {
  const token = sessionStorage.getItem("pier-token") ?? undefined;
  Object.assign(credentials, { token, csrfToken: undefined, workspace: undefined });
  if (token) {
    const me = await bodyOf(api.GET("/api/v1/me")).catch(unless(401));
    if (me) return { ...me, rank: me.role, workspaces: [me.workspace], isFirst: false };
    sessionStorage.removeItem("pier-token");
    return identify();
  }
  const login = await bodyOf(api.GET("/api/admin/login")).catch(unless(401));
  if (!login) return (await bodyOf(api.GET("/api/admin/setup"))).needed ? "setup" : "login";

  const workspaces = await bodyOf(api.GET("/api/admin/workspaces"));
  const wanted = sessionStorage.getItem("pier-workspace") ?? localStorage.getItem("pier-workspace");
  const workspace = workspaces.find(({ id }) => id === wanted) ?? workspaces[0];
  Object.assign(credentials, { csrfToken: login.csrfToken, workspace: workspace?.id });
  if (workspace) remembered.workspace(workspace.id);
  const me = workspace && (await bodyOf(api.GET("/api/v1/me")).catch(unless(403)));
  const isFirst = workspaces.some(({ id }) => id === DEFAULT_WORKSPACE);
  return { name: login.operator.name, rank: "operator", workspace, workspaces, member: me?.member, isFirst };
}

export async function logOut(): Promise<void> {
  if (credentials.token) sessionStorage.removeItem("pier-token");
  else await api.DELETE("/api/admin/login").catch(unless(401));
}

/** The workspace's members, for those who may list them, and a name for any member's id. */
export function useMembers(): { members: Schemas["Member"][]; nameOf(id?: string | null): string } {
  const { here, is, member, name } = useSession();
  const { data = [] } = queries.useQuery("get", "/api/admin/workspaces/{workspace}/members", here, {
    enabled: is("admin"),
  });
  const names = new Map(data.map((it) => [it.id, it.name]));
  const unlisted = (id: string) => (id === member ? name : data.length > 0 ? "A former member" : "…");
  return { members: data, nameOf: (id) => (id ? (names.get(id) ?? unlisted(id)) : "Command line") };
}
