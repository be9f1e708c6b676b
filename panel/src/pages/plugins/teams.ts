// Each built-in for teams brings its own pages.

import type { LucideIcon } from "lucide-react";
import type { ComponentType } from "react";

export interface TeamPages {
  /** The built-in's. Its card links to the page of that name. */
  name: string;
  icon: LucideIcon;
  /** By their patterns below `/plugins`. */
  pages: Record<string, ComponentType>;
}

export const TEAMS = Object.values(
  import.meta.glob<TeamPages>("../../../../crates/plugins/*/panel/pages.ts", { eager: true, import: "team" }),
);
