import { api, queries, type Schemas } from "../../api/client";
import { useSession } from "../../session/session";

export type Registry = Schemas["Revised_PluginSettings"];
export type PluginStatus = Schemas["PluginStatus"];

export const SAVE_NOTE = "Saving stops this workspace's runs under way.";

export const useRegistry = () =>
  queries.useQuery("get", "/api/admin/workspaces/{workspace}/plugins", useSession().here);

/** It reads all the plugins' code, so pages draw without waiting for it. */
export const useStatuses = () =>
  queries.useQuery("get", "/api/admin/workspaces/{workspace}/plugins/status", useSession().here);

export const useDeclarations = () =>
  queries.useQuery("get", "/api/admin/workspaces/{workspace}/builtins/declarations", useSession().here);

export const useBuiltins = () =>
  queries.useQuery("get", "/api/admin/workspaces/{workspace}/builtins", useSession().here);

export function useSaveRegistry(): (body: Registry) => Promise<unknown> {
  const { here } = useSession();
  return (body) => api.PUT("/api/admin/workspaces/{workspace}/plugins", { ...here, body });
}

/** A file and a built-in may have the same id. */
export function statusOf(all: PluginStatus[] | undefined, kind: "file" | "builtin" | "environment", id: string) {
  const sources = kind === "file" ? ["registry", "manifest"] : [kind];
  return all?.find((status) => status.id === id && sources.includes(status.source));
}

/** `1.2.9` is followed by `1.2.10`, and `beta` by `beta.2`. */
export function nextVersion(version: string): string {
  return /\d$/.test(version) ? version.replace(/\d+$/, (last) => String(BigInt(last) + 1n)) : `${version}.2`;
}
