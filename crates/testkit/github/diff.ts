// What a pull request changes, as GitHub shows it: from the merge base, with renames and three lines of context.

import { git } from "./git.ts";
import type { Repository } from "./state.ts";

const STATUSES: Record<string, string> = { A: "added", D: "removed", R: "renamed", T: "changed", M: "modified" };

export interface ChangedFile {
  sha: string;
  filename: string;
  previous_filename?: string;
  status?: string;
  additions: number;
  deletions: number;
  changes: number;
  /** A binary file has none. */
  patch?: string;
}

export function changedFiles(repo: Repository, base: string, head: string): ChangedFile[] {
  const diff = (...options: string[]) => git(repo, "diff", "--find-renames", ...options, `${base}...${head}`);
  const fields = diff("--raw", "--no-abbrev", "-z").split("\0");
  const patches = diff()
    .split(/^diff --git .*\n/m)
    .slice(1);
  const files: ChangedFile[] = [];
  while (fields.length > 1) {
    const [, , , sha = "", [letter = ""] = ""] = fields.shift()?.split(" ") ?? [];
    const previous_filename = letter === "R" ? fields.shift() : undefined;
    // Git prints a change of type as a removal and an addition.
    const patch = /^@@[\s\S]*(?=\n$)/m.exec(patches.splice(0, letter === "T" ? 2 : 1).at(-1) ?? "")?.[0];
    const count = (sign: string) => patch?.split("\n").filter((line) => line.startsWith(sign)).length ?? 0;
    const [filename, additions, deletions] = [fields.shift() ?? "", count("+"), count("-")];
    const changes = additions + deletions;
    files.push({ sha, filename, previous_filename, status: STATUSES[letter], additions, deletions, changes, patch });
  }
  return files;
}

/** The index of the hunk that shows this line of the old file (`LEFT`) or the new one (`RIGHT`), or -1. */
export function hunkWith({ patch = "" }: ChangedFile, side: string, line: number): number {
  return [...patch.matchAll(/^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/gm)].findIndex((hunk) => {
    const [start, length = 1] = side === "LEFT" ? hunk.slice(1, 3) : hunk.slice(3, 5);
    return line >= Number(start) && line < Number(start) + Number(length);
  });
}
