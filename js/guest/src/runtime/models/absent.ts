// The providers of Pi's that the host's catalog leaves out, since Pier cannot log in to them. Extensions look their
// models up and copy them, so they are known here, and never available.

import { GITHUB_COPILOT_MODELS } from "@earendil-works/pi-ai/dist/providers/github-copilot.models.js";
import { GOOGLE_AI_ULTRA_MODELS } from "@earendil-works/pi-ai/dist/providers/google-ai-ultra.models.js";
import { OPENAI_CODEX_MODELS } from "@earendil-works/pi-ai/dist/providers/openai-codex.models.js";
import type { ChatModel } from "./state.ts";

const MODELS = new Map<string, () => object>([
  ["github-copilot", () => GITHUB_COPILOT_MODELS],
  ["google-ai-ultra", () => GOOGLE_AI_ULTRA_MODELS],
  ["openai-codex", () => OPENAI_CODEX_MODELS],
]);

export const ABSENT_PROVIDERS = [...MODELS.keys()];

/** Copies, since all threads share the catalog. */
export function absentModels(provider: string): ChatModel[] {
  return JSON.parse(JSON.stringify(Object.values(MODELS.get(provider)?.() ?? {})));
}
