// Issues, and the comments on them and on pull requests' conversations.

import type { Controls } from "../../stand-in/server.ts";
import type { Call, Routes } from "../api.ts";
import { completeAs } from "../schema.ts";
import {
  bot,
  type Comment,
  chosen,
  found,
  type Issue,
  invalid,
  newPost,
  now,
  type Repository,
  refuse,
  repositories,
  type User,
  userNamed,
} from "../state.ts";
import { authorise } from "../tokens.ts";
import { commentView, issueView, pullHead } from "../views.ts";

export function openIssue(repo: Repository, user: User, title: string, body: string | undefined): Issue {
  if (!title.trim()) invalid("title can't be blank");
  if ([...title].length > 256) invalid("title is too long (maximum is 256 characters)");
  const issue: Issue = { ...newPost(user, body), number: repo.issues.length + 1, title, state: "open" };
  repo.issues.push(issue);
  return issue;
}

export function issueNumbered(repo: Repository, number: number | string): Issue {
  return found(repo.issues[Number(number) - 1]);
}

/** Newest first, unless the query says otherwise. */
export function listed(repo: Repository, { state = "open", direction = "desc" }: Call["query"]): Issue[] {
  const issues = repo.issues.filter((issue) => state === "all" || issue.state === state);
  return direction === "desc" ? issues.reverse() : issues;
}

export function addComment(repo: Repository, number: number, user: User, body: string, anchor?: Comment["anchor"]) {
  if (!body.trim()) invalid("Body cannot be blank");
  const comment = { ...newPost(user, body), number, anchor };
  repo.comments.push(comment);
  return commentView(repo, comment);
}

function conversation(repo: Repository): Comment[] {
  return repo.comments.filter((comment) => !comment.anchor);
}

function commentIn({ repo, params }: Call): Comment {
  return found(conversation(repo).find((comment) => comment.id === Number(params.comment_id)));
}

/** A pull request's conversation goes by the permission for pull requests. */
function authoriseComment({ repo, token }: Call, number: number): void {
  authorise(token, repo, [issueNumbered(repo, number).pull ? "pull_requests:write" : "issues:write"]);
}

const [READ, WRITE] = ["issues:read|pull_requests:read", "issues:write|pull_requests:write"];

export const routes: Routes = {
  "issues/create": {
    needs: "issues:write",
    run({ repo, body }) {
      if (!repo.hasIssues) refuse(410, "Issues has been disabled in this repository.");
      return issueView(repo, openIssue(repo, bot(), `${body.title}`, body.body));
    },
  },

  "issues/get": { needs: READ, run: ({ repo, params }) => issueView(repo, issueNumbered(repo, params.issue_number)) },

  "issues/list-for-repo": {
    needs: READ,
    run: ({ repo, query }) =>
      listed(repo, query)
        .filter((issue) => !query.creator || issue.user.login === query.creator)
        .map((issue) => issueView(repo, issue)),
  },

  "issues/create-comment": {
    needs: WRITE,
    run(call) {
      const number = Number(call.params.issue_number);
      authoriseComment(call, number);
      return addComment(call.repo, number, bot(), call.body.body);
    },
  },

  "issues/update-comment": {
    needs: WRITE,
    run(call) {
      const comment = commentIn(call);
      authoriseComment(call, comment.number);
      const { body, updatedAt } = newPost(comment.user, call.body.body);
      return commentView(call.repo, Object.assign(comment, { body, updatedAt }));
    },
  },

  "issues/get-comment": { needs: READ, run: (call) => commentView(call.repo, commentIn(call)) },

  "issues/list-comments": {
    needs: READ,
    run({ repo, params, query: { since = 0 } }) {
      const { number } = issueNumbered(repo, params.issue_number);
      const isWanted = (it: Comment) => it.number === number && new Date(it.updatedAt) >= new Date(since);
      return conversation(repo)
        .filter(isWanted)
        .map((comment) => commentView(repo, comment));
    },
  },
};

export const controls: Controls = {
  addIssues(args) {
    const { user = bot().login, title = "An issue", body, count = 1, state = "open" } = args;
    for (let made = 0; made < count; made++) openIssue(chosen(args), userNamed(user), title, body).state = state;
  },
  setIssue: (args) => void Object.assign(issueNumbered(chosen(args), args.number), { state: args.state }),
  issues(args) {
    const repo = chosen(args);
    return repo.issues.filter((issue) => !issue.pull).map((issue) => issueView(repo, issue));
  },
  addComment(args) {
    const [repo, { number, user, body, path, line }] = [chosen(args), args];
    const issue = issueNumbered(repo, number);
    const anchor = path && { path, line, side: "RIGHT", commit: pullHead(repo, issue) };
    const comment = addComment(repo, number, userNamed(user), body, anchor);
    return completeAs(path ? "pull-request-review-comment" : "issue-comment", comment);
  },
  setComment({ id, body }) {
    const { comments } = found(repositories.find((repo) => repo.comments.some((it) => it.id === id)));
    const index = comments.findIndex((it) => it.id === id);
    if (body === null) comments.splice(index, 1);
    else Object.assign(found(comments[index]), { body, updatedAt: now() });
  },
  comments: (args) => conversation(chosen(args)).map((comment) => commentView(chosen(args), comment)),
};
