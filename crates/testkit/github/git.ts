// The real, bare git repositories behind the stand-in's.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Repository } from "./state.ts";

/** Text, a link or a program. `null` deletes the file. */
export type Files = Record<string, string | null | { symlink: string } | { executable: string }>;

export const root = mkdtempSync(join(tmpdir(), "pier-github-"));
process.on("exit", () => rmSync(root, { recursive: true, force: true, maxRetries: 3 }));

/** Keeps out the machine's own git settings. */
export const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

export function gitBytes({ gitDir }: Repository, args: string[], input?: string): Buffer {
  return execFileSync("git", ["--git-dir", gitDir, ...args], { env, input, stdio: "pipe", maxBuffer: 1 << 30 });
}

export function git(repo: Repository, ...args: string[]): string {
  return gitBytes(repo, args).toString();
}

export function commitAt(repo: Repository, revision: string): string | undefined {
  try {
    return git(repo, "rev-parse", "--verify", "--end-of-options", `${revision}^{commit}`).trim();
  } catch {
    return undefined;
  }
}

export function branchAt(repo: Repository, branch: string): string | undefined {
  return commitAt(repo, `refs/heads/${branch}`);
}

export function commit(repo: Repository, branch: string, parent: string | undefined, message: string, files: Files) {
  const data = (text: string) => `data ${Buffer.byteLength(text)}\n${text}\n`;
  const change = ([path, file]: [string, Files[string]]) => {
    const write = (mode: string, text: string) => `M ${mode} inline ${JSON.stringify(path)}\n${data(text)}`;
    if (file === null) return `D ${JSON.stringify(path)}\n`;
    if (typeof file === "string") return write("100644", file);
    return "symlink" in file ? write("120000", file.symlink) : write("100755", file.executable);
  };
  const script = [
    `commit refs/heads/${branch}\nmark :1\ncommitter Test <test@example.com> now\n${data(message)}`,
    parent ? `from ${parent}\n` : "",
    ...Object.entries(files).map(change),
    "\nget-mark :1\n",
  ];
  const sha = gitBytes(repo, ["fast-import", "--quiet", "--date-format=now"], script.join("")).toString();
  followBranches(repo);
  return sha.trim();
}

/** Moves each open pull request's ref to its branch. */
export function followBranches(repo: Repository): void {
  for (const { number, state, pull } of repo.issues) {
    const head = pull && state === "open" && branchAt(repo, pull.head);
    if (head) git(repo, "update-ref", `refs/pull/${number}/head`, head);
  }
}
