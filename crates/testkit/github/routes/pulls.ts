// Pull requests, whose commits and files are those of the real repository.

import type { Controls, Json } from "../../stand-in/server.ts";
import type { Call, Routes } from "../api.ts";
import { type ChangedFile, changedFiles } from "../diff.ts";
import { branchAt, followBranches, git } from "../git.ts";
import { completeAs } from "../schema.ts";
import { bot, chosen, found, type Issue, invalid, now, type Repository, type User, userNamed } from "../state.ts";
import { authorise } from "../tokens.ts";
import { pullHead, pullSummary, pullView } from "../views.ts";
import { issueNumbered, listed, openIssue } from "./issues.ts";

export function pullIn({ repo, params }: Pick<Call, "repo" | "params">): Issue {
  const issue = issueNumbered(repo, params.pull_number);
  return found(issue.pull && issue);
}

export function filesOf(repo: Repository, issue: Issue, head = pullHead(repo, issue)): ChangedFile[] {
  return changedFiles(repo, `refs/heads/${issue.pull?.base}`, head);
}

function openPull(
  repo: Repository,
  user: User,
  { title = "", body, base, draft = false, fork = false, ...rest }: Json,
) {
  const head: string = rest.head.replace(`${repo.fullName.split("/")[0]}:`, "");
  const from = branchAt(repo, base) ?? invalid("base is invalid");
  const to = branchAt(repo, head) ?? invalid("head is invalid");
  if (!git(repo, "rev-list", "-1", `${from}..${to}`)) invalid(`No commits between ${base} and ${head}`);
  if (listed(repo, {}).some(({ pull }) => pull?.head === head && pull.base === base)) {
    invalid(`A pull request already exists for ${repo.fullName.split("/")[0]}:${head}.`);
  }
  const issue = Object.assign(openIssue(repo, user, title, body), { pull: { head, base, draft, fork, merged: false } });
  followBranches(repo);
  return pullView(repo, issue);
}

function change(repo: Repository, issue: Issue, changes: Json) {
  const pull = found(issue.pull);
  const { title = issue.title, body = issue.body, state = issue.state } = changes;
  const { base = pull.base, draft = pull.draft, merged = pull.merged } = changes;
  Object.assign(issue, { title, body, state: merged ? "closed" : state, updatedAt: now() });
  Object.assign(pull, { base, draft, merged });
  followBranches(repo);
  return pullView(repo, issue);
}

export const routes: Routes = {
  "pulls/create": {
    needs: "pull_requests:write",
    run({ repo, token, body }) {
      authorise(token, repo, ["contents:read"]);
      return openPull(repo, bot(), body);
    },
  },

  "pulls/get": { needs: "pull_requests:read|contents:read", run: (call) => pullView(call.repo, pullIn(call)) },
  "pulls/update": { needs: "pull_requests:write", run: (call) => change(call.repo, pullIn(call), call.body) },
  "pulls/list-files": { needs: "pull_requests:read", run: (call) => filesOf(call.repo, pullIn(call)).slice(0, 3000) },

  "pulls/list": {
    needs: "pull_requests:read",
    run: ({ repo, query }) =>
      listed(repo, query)
        .filter((issue) => issue.pull)
        .map((issue) => pullSummary(repo, issue))
        // GitHub ignores a `head` that does not name its owner.
        .filter(({ head }) => !query.head?.includes(":") || head.label === query.head)
        .filter(({ base }) => !query.base || base.ref === query.base),
  },
};

export const controls: Controls = {
  openPull(args) {
    const repo = chosen(args);
    const pull = openPull(repo, userNamed(args.user ?? "alice"), {
      title: "A change",
      base: repo.defaultBranch,
      ...args,
    });
    return completeAs("pull-request", pull);
  },
  setPull: (args) => completeAs("pull-request", change(chosen(args), issueNumbered(chosen(args), args.number), args)),
  pulls(args) {
    const repo = chosen(args);
    return repo.issues.filter((issue) => issue.pull).map((issue) => pullView(repo, issue));
  },
};
