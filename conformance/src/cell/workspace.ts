// The home folder that every scenario starts from, with a small git repository in it.

import { execSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { INSIDE, MODEL_URL, type Scenario } from "./protocol.ts";

export const environment = {
  HOME: INSIDE.home,
  PATH: `${INSIDE.home}/bin:/run/bin:/usr/local/bin:/usr/bin:/bin`,
  LANG: "C.UTF-8",
  TZ: "UTC",
  GIT_AUTHOR_DATE: "2020-01-01T00:00:00Z",
  GIT_COMMITTER_DATE: "2020-01-01T00:00:00Z",
  NODE_COMPILE_CACHE: `${INSIDE.scratch}/node`,
  PI_OFFLINE: "1",
  PI_DATA_DIR: "/run/pier",
};

const model = (id: string) => ({
  id,
  name: `Scripted ${id}`,
  reasoning: true,
  input: ["text", "image"],
  contextWindow: 200_000,
  maxTokens: 8000,
  cost: { input: 1, output: 2, cacheRead: 0, cacheWrite: 0 },
});
const scripted = {
  baseUrl: `${MODEL_URL}/v1`,
  api: "openai-completions",
  apiKey: "scripted",
  models: [model("main"), model("other")],
};
const settings = {
  defaultProvider: "scripted",
  defaultModel: "main",
  compaction: { keepRecentTokens: 100 },
  retry: { enabled: false },
};

const FILES = {
  "../.gitconfig": "[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n",
  "../.pi/agent/settings.json": JSON.stringify(settings),
  "../.profile": "",
  ".env": "COLOUR=green\n",
  "AGENTS.md": "Indent with two spaces.\n",
  "README.md": "# Sample\n\nA sample project.\n",
  "build/output.txt": "built\n",
  "package.json": '{ "name": "sample", "version": "1.0.0" }\n',
  "src/main.ts": 'export const greeting = "hello";\n',
};

/** Pi's own bookkeeping, and git's. What happens to either is compared by other means. */
const UNWATCHED = /^\.pi\/agent\/(sessions\/|auth\.json|models-store\.json)|(^|\/)\.git\//;
const LONGEST_TEXT = 100_000;

export function createWorkspace(scenario?: Scenario): void {
  const models = JSON.stringify({ providers: { scripted, ...scenario?.providers } });
  for (const [name, content] of Object.entries({ ...FILES, "../.pi/agent/models.json": models, ...scenario?.files })) {
    const path = resolve(INSIDE.project, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode: content.startsWith("#!") ? 0o755 : 0o644 });
  }
  // Extensions that delegate start `pi`, whichever host they run in.
  mkdirSync("/run/bin");
  for (const program of ["node", "pi"]) symlinkSync(`${INSIDE.reference}/.bin/${program}`, `/run/bin/${program}`);
  mkdirSync(`${INSIDE.scratch}/jiti`, { recursive: true });
  symlinkSync(`${INSIDE.scratch}/jiti`, "/tmp/jiti");
  shell(`set -e; git init -q --template=; git add -A; git commit -qm Start; ${scenario?.prepare ?? ""}`);
}

export function snapshot(): Map<string, string> {
  const files = new Map<string, string>();
  for (const entry of readdirSync(INSIDE.home, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    const name = relative(INSIDE.home, path);
    if (entry.isFile() && !UNWATCHED.test(name)) files.set(name, summary(readFileSync(path)));
  }
  return files;
}

export function changesSince(before: Map<string, string>): Record<string, string | null> {
  const after = snapshot();
  const names = [...new Set([...before.keys(), ...after.keys()])].sort();
  const changed = names.filter((name) => before.get(name) !== after.get(name));
  return Object.fromEntries(changed.map((name) => [name, after.get(name) ?? null]));
}

export function gitState(): string {
  return shell("git log --all --format='%D: %B'; git status --short --branch; true");
}

function summary(bytes: Buffer): string {
  const isText = bytes.length <= LONGEST_TEXT && !bytes.includes(0);
  return isText ? bytes.toString() : `sha256 ${createHash("sha256").update(bytes).digest("hex")}`;
}

function shell(script: string): string {
  return execSync(script, { cwd: INSIDE.project, env: environment, encoding: "utf8", stdio: "pipe" });
}
