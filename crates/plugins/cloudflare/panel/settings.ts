import type { Draft } from "../../../../panel/src/api/changes";
import type { Schemas } from "../../../../panel/src/api/client";

export const PATH = "/api/admin/workspaces/{workspace}/plugins/cloudflare";

export type View = Schemas["CloudflareView"];
/** The secrets are only ever typed, and never read back. */
export type Edits = Schemas["CloudflareSettings"] & { apiToken?: string; clientSecret?: string };

export interface FormProps {
  view: View;
  draft: Draft<Edits>;
}
