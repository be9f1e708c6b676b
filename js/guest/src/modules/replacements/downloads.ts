import { getToolPath } from "@earendil-works/pi-coding-agent/dist/utils/tools-manager.js";

/** Finds `rg` or `fd`. Pi would download a missing one. */
export async function ensureTool(tool: "fd" | "rg"): Promise<string> {
  const path = getToolPath(tool);
  if (!path) throw new Error(`${tool} is not installed, and Pier does not download programs`);
  return path;
}
