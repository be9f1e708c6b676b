// `pier:pi-internals`: what the runtime takes from Pi beyond the exports that extensions get.

import { readFileSync } from "node:fs";

export {
  createFileOps,
  extractFileOpsFromMessage,
} from "@earendil-works/pi-coding-agent/dist/core/compaction/utils.js";
export { execCommand } from "@earendil-works/pi-coding-agent/dist/core/exec.js";
export { createExtensionRuntime } from "@earendil-works/pi-coding-agent/dist/core/extensions/loader.js";
export { validateMcpServerConfig } from "@earendil-works/pi-coding-agent/dist/core/mcp-servers.js";
export { resolveModelScopeFromModels } from "@earendil-works/pi-coding-agent/dist/core/model-resolver.js";
export {
  expandPromptTemplate,
  loadPromptTemplates,
} from "@earendil-works/pi-coding-agent/dist/core/prompt-templates.js";
export {
  buildContextEntries,
  buildSessionProjection,
  migrateSessionEntries,
  parseSessionEntries,
} from "@earendil-works/pi-coding-agent/dist/core/session-manager.js";
export { loadSkills } from "@earendil-works/pi-coding-agent/dist/core/skills.js";
export { theme } from "@earendil-works/pi-coding-agent/dist/modes/interactive/theme/theme.js";
export { stripFrontmatter } from "@earendil-works/pi-coding-agent/dist/utils/frontmatter.js";
export { modelRegistry } from "../runtime/models/library.ts";
export { renderSections } from "../services/sections.ts";
export { Service } from "../services/service.ts";
export { installedPi } from "./installed-pi.ts";

export function readText(file: string): string {
  return readFileSync(file, "utf8");
}
export { decorate, decorateMetadata, decorateParam } from "../loader/decorators.ts";
