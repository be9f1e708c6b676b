// Reviews, and the comments on a pull request's diff.

import type { Controls, Json } from "../../stand-in/server.ts";
import type { Call, Routes } from "../api.ts";
import { type ChangedFile, hunkWith } from "../diff.ts";
import { commitAt } from "../git.ts";
import { bot, type Comment, chosen, found, newPost, type Repository, refuse } from "../state.ts";
import { commentView, pullHead, reviewView } from "../views.ts";
import { addComment } from "./issues.ts";
import { filesOf, pullIn } from "./pulls.ts";

const STATES: Json = { APPROVE: "APPROVED", REQUEST_CHANGES: "CHANGES_REQUESTED", COMMENT: "COMMENTED" };

function unprocessable(cause: string): never {
  refuse(422, "Unprocessable Entity", [cause]);
}

/** One comment that is not on a line of the diff has the whole review refused. */
function checkAnchor(files: ChangedFile[], { path, body, line, side = "RIGHT", position, ...range }: Json): void {
  const file = files.find((it) => it.filename === path) ?? unprocessable("Path could not be resolved");
  if (!body.trim()) unprocessable("Body can't be blank");
  if (line === undefined) {
    const isInDiff = position >= 1 && position < (file.patch?.split("\n").length ?? 0);
    if (!isInDiff) unprocessable("Position could not be resolved");
    return;
  }
  const hunk = ["LEFT", "RIGHT"].includes(side) ? hunkWith(file, side, line) : -1;
  if (hunk < 0) unprocessable("Line could not be resolved");
  const { start_line: start, start_side: startSide = side } = range;
  if (start !== undefined && (hunkWith(file, startSide, start) !== hunk || (startSide === side && start >= line))) {
    unprocessable("Start line must precede the end line in the same hunk");
  }
}

function diffComments(repo: Repository): Comment[] {
  return repo.comments.filter((comment) => comment.anchor);
}

function commentIn({ repo, params }: Call): Comment {
  return found(diffComments(repo).find((comment) => comment.id === Number(params.comment_id)));
}

export const routes: Routes = {
  "pulls/create-review": {
    needs: "pull_requests:write",
    run(call) {
      const [repo, issue, { commit_id, event, body, comments = [] }] = [call.repo, pullIn(call), call.body ?? {}];
      const commit =
        commitAt(repo, commit_id ?? pullHead(repo, issue)) ?? unprocessable("Commit could not be resolved");
      if (event && event !== "COMMENT" && issue.user === bot()) unprocessable("Can not review your own pull request");
      if (event && event !== "APPROVE" && !body?.trim() && comments.length === 0) unprocessable("Body is required");
      const files = filesOf(repo, issue, commit);
      for (const comment of comments) checkAnchor(files, comment);

      const review = { ...newPost(bot(), body), number: issue.number, commit, state: STATES[event] ?? "PENDING" };
      repo.reviews.push(review);
      for (const { path, line, side = "RIGHT", body } of comments) {
        addComment(repo, issue.number, bot(), body, { path, line, side, commit, review: review.id });
      }
      return reviewView(repo, review);
    },
  },

  "pulls/list-reviews": {
    needs: "pull_requests:read",
    run(call) {
      const [repo, { number }] = [call.repo, pullIn(call)];
      return repo.reviews.filter((it) => it.number === number).map((it) => reviewView(repo, it));
    },
  },

  "pulls/list-review-comments": {
    needs: "pull_requests:read",
    run(call) {
      const [repo, { number }] = [call.repo, pullIn(call)];
      return diffComments(repo).flatMap((it) => (it.number === number ? [commentView(repo, it)] : []));
    },
  },

  "pulls/get-review-comment": { needs: "pull_requests:read", run: (call) => commentView(call.repo, commentIn(call)) },

  "pulls/create-reply-for-review-comment": {
    needs: "pull_requests:write",
    run(call) {
      const [{ number }, parent] = [pullIn(call), commentIn(call)];
      const anchor = found(parent.number === number ? parent.anchor : undefined);
      if (anchor.replyTo) unprocessable("Replies to replies are not supported");
      return addComment(call.repo, number, bot(), call.body.body, { ...anchor, review: undefined, replyTo: parent.id });
    },
  },
};

export const controls: Controls = {
  reviews: (args) => chosen(args).reviews.map((review) => reviewView(chosen(args), review)),
  reviewComments: (args) => diffComments(chosen(args)).map((comment) => commentView(chosen(args), comment)),
};
