// Repositories, their commits and archives, and who may use them.

import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { type Controls, type Json, violation } from "../../stand-in/server.ts";
import type { Routes } from "../api.ts";
import { changedFiles } from "../diff.ts";
import { branchAt, commit, commitAt, git, gitBytes, root } from "../git.ts";
import type { Pages } from "../main.ts";
import { completeAs } from "../schema.ts";
import {
  chosen,
  DEFAULT_REPOSITORY,
  findUser,
  found,
  type Repository,
  refuse,
  repositories,
  site,
  userNamed,
} from "../state.ts";
import { repositoryView } from "../views.ts";

const archives = new Map<string, { repo: Repository; sha: string }>();

/** Without `files` it has no git repository at all, which is quick to make by the hundred. */
export function addRepository({ repo: fullName = DEFAULT_REPOSITORY, files, defaultBranch = "main", ...rest }: Json) {
  const id = 101 + repositories.length;
  const contents = { gitDir: join(root, `${id}.git`), collaborators: new Map(), issues: [], comments: [], reviews: [] };
  const repo = { id, fullName, defaultBranch, private: true, hasIssues: true, granted: true, ...contents, ...rest };
  repositories.push(repo);
  if (files) {
    git(repo, "init", "--bare", "--template=", `--initial-branch=${defaultBranch}`);
    commit(repo, defaultBranch, undefined, "Start", files);
  }
  return { id, gitDir: repo.gitDir };
}

function commitView(repo: Repository, sha: string) {
  const [parents = "", message] = git(repo, "show", "--no-patch", "--format=%P%x00%B", sha).trimEnd().split("\0");
  return { sha, commit: { message }, parents: parents.match(/\w+/g)?.map((sha) => ({ sha })) };
}

export const routes: Routes = {
  "repos/get": { needs: "metadata:read", run: ({ repo }) => repositoryView(repo) },

  "repos/get-branch": {
    needs: "contents:read",
    run: ({ repo, params: { branch } }) => ({
      name: branch,
      commit: commitView(repo, branchAt(repo, branch) ?? refuse(404, "Branch not found")),
    }),
  },

  "repos/get-commit": {
    needs: "contents:read",
    run: ({ repo, params: { ref } }) =>
      commitView(repo, commitAt(repo, ref) ?? refuse(422, `No commit found for SHA: ${ref}`)),
  },

  "git/get-ref": {
    needs: "contents:read",
    run: ({ repo, params: { ref } }) => ({
      ref: `refs/${ref}`,
      object: { type: "commit", sha: found(commitAt(repo, `refs/${ref}`)) },
    }),
  },

  "repos/compare-commits": {
    needs: "contents:read",
    run({ repo, params }) {
      const [base, head] = [found(commitAt(repo, params.base)), found(commitAt(repo, params.head))];
      const counts = git(repo, "rev-list", "--left-right", "--count", `${base}...${head}`);
      const [behind_by, ahead_by] = counts.split("\t").map(Number);
      return {
        status: ahead_by ? (behind_by ? "diverged" : "ahead") : behind_by ? "behind" : "identical",
        ahead_by,
        behind_by,
        total_commits: ahead_by,
        base_commit: commitView(repo, base),
        merge_base_commit: commitView(repo, git(repo, "merge-base", base, head).trim()),
        files: changedFiles(repo, base, head).slice(0, 300),
      };
    },
  },

  "repos/download-tarball-archive": {
    needs: "contents:read",
    run({ repo, params }) {
      const ticket = randomBytes(12).toString("hex");
      archives.set(ticket, { repo, sha: found(commitAt(repo, params.ref)) });
      return `${site.url}/_codeload/${repo.fullName}/legacy.tar.gz?token=${ticket}`;
    },
  },

  "repos/get-collaborator-permission-level": {
    needs: "metadata:read",
    run({ repo, params }) {
      const user = found(findUser(params.username));
      const permission = repo.collaborators.get(user.id) ?? (repo.private ? "none" : "read");
      return { permission, role_name: permission, user };
    },
  },
};

export const pages: Pages = {
  "web/tarball": {
    method: "GET",
    path: /^\/_codeload\//,
    run({ url, headers }) {
      if (headers.authorization) violation("a token followed the archive's redirect");
      const { repo, sha } = found(archives.get(url.searchParams.get("token") ?? ""));
      const prefix = `--prefix=${repo.fullName.replace("/", "-")}-${sha.slice(0, 7)}/`;
      const body = gitBytes(repo, ["archive", "--format=tar.gz", prefix, sha]);
      return { status: 200, headers: { "content-type": "application/x-gzip" }, body };
    },
  },
};

export const controls: Controls = {
  addRepository: (args) => addRepository({ files: { "README.md": `# ${args.repo}\n` }, ...args }),
  setRepository({ repo, ...changes }) {
    const { id, gitDir } = Object.assign(chosen({ repo }), changes);
    return { id, gitDir };
  },
  commit(args) {
    const repo = chosen(args);
    const { branch = repo.defaultBranch, from = repo.defaultBranch, message = "Change", files } = args;
    return { sha: commit(repo, branch, branchAt(repo, branch) ?? found(commitAt(repo, from)), message, files) };
  },
  git: (args) => git(chosen(args), ...args.args),
  user(args) {
    const user = Object.assign(userNamed(args.login), args.renameTo && { login: args.renameTo });
    if (args.permission) chosen(args).collaborators.set(user.id, args.permission);
    return completeAs("simple-user", user);
  },
};
