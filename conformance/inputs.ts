// Inputs that make the interesting paths of some extensions run. Both hosts get them, and none is an expected result.

import { readFileSync } from "node:fs";
import { type Call, INSIDE, type Json, MODEL_URL, type Scenario, WORK_PROMPT } from "./src/cell/protocol.ts";
import { CORE_CALLS, IDLE, type Inputs } from "./src/plan/scenarios.ts";

const json = JSON.stringify;
const call = (name: string, given: Json): Call => ({ name, arguments: given });
const saying = (name: string, ...prompts: string[]): Scenario => ({
  name,
  launches: [prompts.flatMap((prompt) => [prompt, IDLE])],
});
const calling = (name: string, ...calls: Call[]): Scenario => ({ ...saying(name, WORK_PROMPT), calls });
const agent = (name: string) =>
  `---\nname: ${name}\ndescription: Looks around\nmodel: scripted/other\n---\nBe brief.\n`;

/** Sends the requests for a model of Pi's catalog to the scripted one. */
const standingIn = (provider: string, ids: string[]) => ({
  [provider]: {
    baseUrl: `${MODEL_URL}/v1`,
    api: "openai-completions",
    apiKey: "scripted",
    models: ids.map((id) => ({ id })),
  },
});

const CONFLICT = `git clone -q . /tmp/upstream; git remote add origin /tmp/upstream; git fetch -q; git branch -qu origin/main
  echo theirs >/tmp/upstream/README.md; git -C /tmp/upstream commit -qam Theirs; echo ours >README.md; git commit -qam Ours`;

/** ripgrep and fd give files in any order, so each of these has its results in one file, or one result. */
const SEARCHES: Call[] = [
  ...[
    { pattern: "gre+ting" },
    { pattern: "^a SAMPLE", ignoreCase: true, glob: "./*.md" },
    { pattern: "hidden", glob: "!*.md" },
    { pattern: "[init]", literal: true, path: "~/.gitconfig" },
    { pattern: "7$", path: "numbers", context: 1, limit: 3 },
    { pattern: "^[1-4]$", path: "numbers", context: 2, limit: 2 },
    { pattern: "000$", path: "numbers", limit: 9 },
    { pattern: ".", path: "numbers", limit: 9000 },
    { pattern: "wide", path: "mixed" },
    { pattern: "x", path: "missing" },
  ].map((given) => call("grep", given)),
  ...["*.TS", "readme.*", "src", "./src/*.ts", "**/main.*", "/home/user/project/src/*", "ignored"].map((pattern) =>
    call("find", { pattern }),
  ),
  ...[
    {},
    { path: "mixed" },
    { path: "mixed", limit: 2 },
    { path: "empty" },
    { path: "numbers" },
    { path: "missing" },
  ].map((given) => call("ls", given)),
];
const SEARCHED = `seq 9000 >numbers; echo ignored >.gitignore; echo hidden >ignored; mkdir empty mixed; cd mixed
  touch B a _c .d a-b a.b a_b 10 9 é f; ln -s ../src folder; ln -s nowhere dangling; printf 'wide%0600d\\r\\n' 0 >long`;

export const INPUTS: Record<string, Inputs> = {
  none: {
    scenarios: [
      { name: "search", launches: [["/spy search", WORK_PROMPT]], calls: SEARCHES, prepare: SEARCHED },
      {
        ...saying("skill", "/skill:quoted now"),
        env: { SPY_SKILL: `${INSIDE.project}/quoted/SKILL.md` },
        files: { "quoted/SKILL.md": `---\nname: quoted\ndescription: For "a" <b> & 'c'\n---\nBe brief.\n` },
      },
    ],
  },
  "custom-provider-anthropic": {
    env: { CUSTOM_ANTHROPIC_API_KEY: "scripted" },
    scenarios: [
      { ...saying("provider", "/spy redirect custom-anthropic", WORK_PROMPT), calls: CORE_CALLS.slice(0, 2) },
    ],
  },
  "custom-provider-gitlab-duo": { env: { GITLAB_TOKEN: "scripted" } },
  "claude-rules": { files: { ".claude/rules/testing.md": "Test.\n", ".claude/rules/web/style.md": "Style.\n" } },
  "custom-compaction": { providers: standingIn("google", ["gemini-2.5-flash"]) },
  "dirty-repo-guard": { prepare: "echo more >>README.md" },
  "dynamic-tools": {
    scenarios: [
      {
        ...saying("late tool", "/add-echo-tool shout", WORK_PROMPT),
        calls: [call("shout", { message: "hi" })],
      },
    ],
  },
  "file-trigger": {
    prepare: "touch /tmp/agent-trigger.txt",
    scenarios: [calling("trigger", call("bash", { command: "echo Run the tests >>/tmp/agent-trigger.txt; sleep 1" }))],
  },
  "git-merge-and-resolve": {
    scenarios: [
      {
        ...calling("conflict", call("bash", { command: "git commit -qam Merge" })),
        prepare: CONFLICT,
        cue: "README.md:",
      },
    ],
  },
  "inline-bash": { scenarios: [saying("expansion", "On !{git branch --show-current}, !{false} and !{ls missing}")] },
  "input-transform": { scenarios: [saying("inputs", "?quick What is this?", "ping")] },
  "jev-router": {
    providers: standingIn("openai-codex", ["gpt-5.6-sol", "gpt-5.6-terra", "gpt-5.6-luna"]),
    scenarios: [{ ...calling("routing", ...CORE_CALLS.slice(0, 4)), model: "jev/auto" }],
  },
  "plan-mode": { answers: Array(3).fill("Plan:\n1. Read the source files\n2. Change the greeting\n") },
  preset: {
    files: {
      "../.pi/agent/presets.json": json({
        sample: {
          provider: "scripted",
          model: "other",
          thinkingLevel: "high",
          tools: ["read", "ls"],
          instructions: "Plan.",
        },
      }),
    },
  },
  ssh: {
    files: { "../bin/ssh": '#!/bin/sh\necho "$2" >>~/ssh.log\nexec sh -c "$2"\n' },
    samples: { ssh: "stand-in" },
  },
  subagent: { files: { "../.pi/agent/agents/sample.md": agent("sample") } },

  "truncated-tool": { env: { RIPGREP_CONFIG_PATH: `${INSIDE.home}/rg` }, files: { "../rg": "--sort=path\n" } },
  "trigger-compact": {
    // Far from where the hosts' estimates of tokens would decide differently.
    files: { "../.pi/agent/settings.json": json({ compaction: { keepRecentTokens: 1000 } }) },
    scenarios: [saying("compaction", "Hello.", "Go on. ".repeat(700).trim(), "/trigger-compact briefly", "And now?")],
  },

  "@aliou/pi-processes": {
    // One that ended at once would race with the next request.
    samples: { command: "sleep 100" },
    scenarios: [
      calling(
        "a process",
        call("process", { action: "start", name: "greeter", command: "echo ready; sleep 100" }),
        call("bash", { command: "sleep 0.5" }),
        call("process", { action: "list" }),
      ),
    ],
  },
  "pi-mcp-adapter": {
    files: {
      "../server.mts": readFileSync(`${import.meta.dirname}/mcp-server.ts`, "utf8"),
      "../.pi/agent/mcp.json": json({
        mcpServers: { sample: { command: "node", args: [`${INSIDE.home}/server.mts`] } },
      }),
    },
    scenarios: [
      calling(
        "a server",
        call("mcp", { connect: "sample" }),
        call("mcp", { search: "capitals" }),
        call("mcp", { tool: "sample_shout", args: json({ text: "hello" }) }),
      ),
    ],
  },
  "pi-subagents": {
    racingCommands: ["run"],
    files: { "../.pi/agent/agents/sample.md": agent("sample") },
    scenarios: [calling("delegation", call("subagent", { agent: "sample", task: "Look around.", async: false }))],
  },
  "pi-web-access": { files: { "../.pi/agent/web-search.json": json({ ssrf: { allowRanges: ["127.0.0.1/32"] } }) } },
  "pi-mermaid": { answers: ["```mermaid\ngraph LR\n  A --> B\n```\n"] },
  "pi-prompt-template-model": {
    // It polls for the start of a turn, and would miss an instant one.
    pauseMs: 100,
    files: {
      "../.pi/agent/prompts/review.md":
        "---\ndescription: Review\nmodel: scripted/other\nthinking: high\n---\nReview $@.\n",
    },
  },
};
