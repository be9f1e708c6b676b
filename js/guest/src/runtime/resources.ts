// The start of a session, and the skills and prompt templates that extensions and their packages bring.

import type { PromptTemplate, Skill, SlashCommandInfo } from "@earendil-works/pi-coding-agent";
import { announceCommands } from "./commands.ts";
import { hooks, observe } from "./events/hook.ts";
import type { Call } from "./peer.ts";
import type { Thread } from "./thread.ts";

export interface Resources {
  skills: Skill[];
  prompts: PromptTemplate[];
}

export async function start(thread: Thread, reason: string, call: Call): Promise<void> {
  thread.started = true;
  thread.beginLull();
  await observe(thread, { type: "session_start", reason }, call);
  thread.mcpServers.start();

  const { cwd } = thread.info;
  const skillPaths = thread.active.flatMap(({ origin }) => origin.skills ?? []);
  const promptPaths = thread.active.flatMap(({ origin }) => origin.prompts ?? []);
  const owners = new Map<string, string>();
  const event = { type: "resources_discover", cwd, reason: reason === "reload" ? reason : "startup" };
  for (const hook of hooks(thread, event.type, call)) {
    const found = await hook.attempt<{ skillPaths?: string[]; promptPaths?: string[] }>(event);
    skillPaths.push(...(found?.skillPaths ?? []));
    promptPaths.push(...(found?.promptPaths ?? []));
    for (const path of [found?.skillPaths ?? [], found?.promptPaths ?? []].flat()) owners.set(path, hook.source.path);
  }
  if (thread.readOnly || skillPaths.length + promptPaths.length === 0) return;

  const { loadPromptTemplates, loadSkills } = thread.platform.library("pier:pi-internals");
  const agentDir = thread.platform.library("@earendil-works/pi-coding-agent").getAgentDir();
  const only = { cwd, agentDir, includeDefaults: false };
  const { skills } = loadSkills({ ...only, skillPaths });
  thread.resources = { skills, prompts: loadPromptTemplates({ ...only, promptPaths }).templates };
  for (const resource of [...skills, ...thread.resources.prompts]) credit(resource, owners);
  thread.tell("skills", skills);
  announceCommands(thread);
}

/** A resource's source is the extension that found it, which `owners` has for each path, or else `-e`. */
function credit(resource: Skill | PromptTemplate, owners: Map<string, string>): void {
  const [, owner] = [...owners].find(([path]) => resource.filePath.startsWith(path)) ?? [];
  const [, baseDir, name] = owner?.match(/^(.*)\/([^/]+?)(?:\.[jt]s)?$/) ?? [];
  resource.sourceInfo = { ...resource.sourceInfo, source: name ? `extension:${name}` : "cli", baseDir };
}

export function resourceCommands({ resources }: Thread): SlashCommandInfo[] {
  const describe = (source: "prompt" | "skill", prefix: string) => (resource: Skill | PromptTemplate) => ({
    name: prefix + resource.name,
    description: resource.description,
    source,
    sourceInfo: resource.sourceInfo,
  });
  if (!resources) return [];
  return [...resources.prompts.map(describe("prompt", "")), ...resources.skills.map(describe("skill", "skill:"))];
}

/** Turns `/skill:name request` and `/template arguments` into their text. */
export function expand(thread: Thread, text: string): string {
  if (!thread.resources || !text.startsWith("/")) return text;
  const { expandPromptTemplate, readText, stripFrontmatter } = thread.platform.library("pier:pi-internals");
  const [word = ""] = text.split(" ", 1);
  const skill = thread.resources.skills.find(({ name }) => word === `/skill:${name}`);
  if (!skill) return expandPromptTemplate(text, thread.resources.prompts);
  const instructions = stripFrontmatter(readText(skill.filePath)).trim();
  // Extensions parse this block, so its form is Pi's.
  const body = `References are relative to ${skill.baseDir}.\n\n${instructions}`;
  const block = `<skill name="${skill.name}" location="${skill.filePath}">\n${body}\n</skill>`;
  return [block, text.slice(word.length).trim()].filter(Boolean).join("\n\n");
}
