//! What a maintainer's tag does.

use jiff::Timestamp;
use pier_codex::{Task, TaskState};
use pier_github::member_of;

use super::{Attempt, Delivery, Receipt, WebhookOutcome, ignored, receipt};
use crate::assignment::{Assignment, Cause, Goal, Request, is_on, work_on};
use crate::pull::{Comment, Heading, Place};
use crate::tag::Command;
use crate::workflow::headline;

const MOST_CHARACTERS: usize = 20_000;
const TASKS_IN_STATUS: usize = 10;

impl Delivery {
    pub(super) async fn commented(&self, repository: u64, pull: &Heading, place: Place, comment: &Comment) -> Attempt {
        let Some((policy, target)) = self.policy(repository).filter(|(policy, _)| policy.accept_requests) else {
            return ignored("the repository takes no tags");
        };
        let member = comment.person().and_then(|user| member_of(&self.workspace, user.id));
        let Some(member) = member.filter(|member| target.is_maintainer(member)) else {
            return ignored("the author is not a maintainer with a linked GitHub account");
        };
        let Some(command) = Command::of(&comment.body, &self.connection.app_slug) else {
            return ignored("no line of the comment starts with the tag");
        };
        let key = format!("comment:{}", place.path(comment.id));
        if self.records.get::<Receipt>(&key).await?.is_some() {
            return Ok(Some(WebhookOutcome::Duplicate));
        }

        let mut request = Request { place, comment: comment.clone(), question: None };
        let work = work_on(&self.tasks, repository, pull.number).await?;
        let waiting = work.iter().find(|task| is_waiting(task) && task.member == member);
        let reply = |text: String| (Goal::Reply, Some(text));
        let (goal, text) = match (command, waiting) {
            _ if comment.body.chars().count() > MOST_CHARACTERS => {
                reply("I did nothing: a request may have 20,000 characters at most.".into())
            }
            (Command::Answer | Command::Fix, Some(task)) => return self.resume(task, request, &key).await,
            (Command::Status, _) => reply(status(&work)),
            (Command::Cancel, _) => {
                let is_chosen = |task: &Task<Assignment>| is_on(task, repository, pull.number);
                reply(match self.cancel_tasks(Cause::Maintainer, is_chosen).await? {
                    0 => "There is nothing to cancel on this pull request.".into(),
                    1 => "I am cancelling 1 task.".into(),
                    count => format!("I am cancelling {count} tasks."),
                })
            }
            (Command::Fix, None) if !policy.takes_fixes(&target) => {
                reply("I changed nothing: fixes are not turned on for this repository.".into())
            }
            (Command::Fix, None) => (Goal::Fix, None),
            (Command::Answer, None) => (Goal::Answer, None),
            (Command::Review, _) => (Goal::Review, None),
        };
        if goal == Goal::Reply {
            request.comment.body.clear();
        }
        let mut task = self.task(&target, pull, &member, goal);
        task.summary = text;
        task.work.requests.push(request);
        let subject = receipt(&key, Some(&task.id));
        self.admit(task, subject).await
    }

    async fn resume(&self, task: &Task<Assignment>, mut request: Request, key: &str) -> Attempt {
        request.question = task.question.clone();
        let change = |task: &mut Task<Assignment>| {
            // A cancel that got in first stands. A second reply to one question joins the first.
            if !task.cancel_requested && (is_waiting(task) || task.state.is_active()) {
                task.work.requests.push(request);
                task.work.queued_at = Timestamp::now();
                task.resume();
            }
        };
        let is_saved = self.tasks.update_with(&task.id, change, self.receipts(&receipt(key, Some(&task.id)))).await?;
        Ok(is_saved.then(|| WebhookOutcome::Queued { task: task.id.clone() }))
    }
}

fn is_waiting(task: &Task<Assignment>) -> bool {
    task.state == TaskState::Waiting && !task.cancel_requested
}

fn status(work: &[Task<Assignment>]) -> String {
    if work.is_empty() {
        return "I have done no work on this pull request.".into();
    }
    let lines: Vec<_> = work.iter().take(TASKS_IN_STATUS).map(|task| format!("- {}", headline(task))).collect();
    format!("My work on this pull request, newest first:\n\n{}", lines.join("\n"))
}
