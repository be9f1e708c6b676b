// The fields of GitHub's replies that mean something here.

import { branchAt, commitAt } from "./git.ts";
import { type Comment, found, type Issue, type Post, type Repository, type Review, site, userNamed } from "./state.ts";

function page(repo: Repository, rest = ""): string {
  return `${site.url}/${repo.fullName}${rest}`;
}

function endpoint(repo: Repository, rest: string): string {
  return `${site.url}/api/repos/${repo.fullName}${rest}`;
}

function postView({ id, user, body, createdAt, updatedAt }: Post) {
  return { id, user, body, created_at: createdAt, updated_at: updatedAt };
}

export function repositoryView(repo: Repository) {
  const [owner = "", name] = repo.fullName.split("/");
  return {
    id: repo.id,
    name,
    full_name: repo.fullName,
    owner: userNamed(owner),
    private: repo.private,
    default_branch: repo.defaultBranch,
    has_issues: repo.hasIssues,
    html_url: page(repo),
    clone_url: page(repo, ".git"),
  };
}

export function issueView(repo: Repository, issue: Issue) {
  const { number, title, state, pull } = issue;
  const html_url = page(repo, `/${pull ? "pull" : "issues"}/${number}`);
  const pull_request = pull && { html_url, url: endpoint(repo, `/pulls/${number}`) };
  return { ...postView(issue), number, title, state, html_url, pull_request };
}

export function pullHead(repo: Repository, { number }: Issue): string {
  return found(commitAt(repo, `refs/pull/${number}/head`));
}

/** As it is in a list. */
export function pullSummary(repo: Repository, issue: Issue) {
  const { head, base, draft, merged, fork } = found(issue.pull);
  const end = (at: Repository, ref: string, sha: string | undefined) => {
    const view = repositoryView(at);
    return { ref, sha, label: `${view.owner.login}:${ref}`, user: view.owner, repo: { ...view, fork: at !== repo } };
  };
  const forked = { ...repo, id: repo.id + 9000, fullName: repo.fullName.replace(/^[^/]+/, issue.user.login) };
  return {
    ...issueView(repo, issue),
    pull_request: undefined,
    draft,
    merged_at: merged ? issue.updatedAt : null,
    head: end(fork ? forked : repo, head, pullHead(repo, issue)),
    base: end(repo, base, branchAt(repo, base)),
  };
}

export function pullView(repo: Repository, issue: Issue) {
  return { ...pullSummary(repo, issue), merged: issue.pull?.merged };
}

export function commentView(repo: Repository, comment: Comment) {
  const { id, number, anchor } = comment;
  if (!anchor) {
    const html_url = page(repo, `/issues/${number}#issuecomment-${id}`);
    return { ...postView(comment), html_url, issue_url: endpoint(repo, `/issues/${number}`) };
  }
  return {
    ...postView(comment),
    html_url: page(repo, `/pull/${number}#discussion_r${id}`),
    pull_request_url: endpoint(repo, `/pulls/${number}`),
    path: anchor.path,
    line: anchor.line,
    side: anchor.side,
    commit_id: anchor.commit,
    original_commit_id: anchor.commit,
    pull_request_review_id: anchor.review,
    in_reply_to_id: anchor.replyTo,
  };
}

export function reviewView(repo: Repository, { id, number, user, body, state, commit, createdAt }: Review) {
  const html_url = page(repo, `/pull/${number}#pullrequestreview-${id}`);
  return { id, user, body: body ?? "", state, commit_id: commit, submitted_at: createdAt, html_url };
}
