//! Reviewed and direct tasks. They differ in how they start, and share the way from a request to a pull request.

mod briefing;
mod conversation;
mod direct;
mod intake;
mod publication;
mod reviewed;
mod status;
mod tools;

use async_trait::async_trait;
use pier_runner::Revision;
use pier_service::Workspace;
use pier_service::team::Origin;
use serde::{Deserialize, Serialize};
use serde_json::json;

pub use briefing::briefing;
use conversation::Conversation;
pub use reviewed::Proposal;
pub use tools::{TOOLS, tools};

use crate::{Driver, Outcome, Policy, Stop, Target, Task, TaskState, Work, Workflow};

#[derive(Serialize, Deserialize)]
pub struct Coding {
    request: Request,
    /// The branch that it starts from, and that its pull request is for.
    base: String,
    /// The change that is being published.
    checked: Option<Work>,
}

#[derive(Serialize, Deserialize)]
enum Request {
    /// As it was approved.
    Issue {
        title: String,
        body: String,
    },
    Conversation(Conversation),
}

#[async_trait]
impl Workflow for Coding {
    const PLUGIN: &'static str = "codex";
    const MOST_ACTIVE: usize = 10;

    fn outlives_failure(&self) -> bool {
        self.policy() == Policy::Direct
    }

    fn permits(task: &Task<Self>, _: &Workspace, target: &Target) -> Result<(), Stop> {
        if target.rules.policy == task.work.policy() && target.base() == task.work.base {
            return Ok(());
        }
        Err(Stop::cancelled("coding_configuration_changed", "the repository's policy or base branch has changed"))
    }

    async fn advance(driver: &Driver<Self>) -> Result<(), Stop> {
        let task = driver.task().await?;
        match (task.state, &task.work.request) {
            (TaskState::Publishing, _) => publication::publish(driver, &task).await,
            (_, Request::Issue { title, body }) if task.issue.is_none() => {
                publication::create_issue(driver, &task, title, body).await
            }
            (_, Request::Conversation(conversation)) if conversation.has_news() => {
                intake::read(driver, &task, conversation).await
            }
            _ => implement(driver, &task).await,
        }
    }
}

async fn implement(driver: &Driver<Coding>, task: &Task<Coding>) -> Result<(), Stop> {
    let (request, was_asked) = match &task.work.request {
        Request::Issue { title, body } => {
            let issue = json!({ "title": title, "body": body });
            (format!("{}\n{issue:#}", include_str!("../../prompts/issue.md")), true)
        }
        Request::Conversation(conversation) => (conversation.transcript(), conversation.wants_pull),
    };
    let outcome = driver.implement(&request, &head(task), true).await?;
    let has_branch = task.progress.pushes > 0;
    let publishes = was_asked || has_branch || driver.target().await?.rules.publish_by_default;
    let settle = |task: &mut Task<Coding>| {
        // Newer input overtakes this outcome, and the patch stays for the turn that reads it.
        if task.work.has_news() {
            return Ok(());
        }
        match &outcome {
            Outcome::Question(question) if task.work.policy() == Policy::Reviewed => {
                return Err(Stop::failed("coding_input_required", question));
            }
            Outcome::Question(question) => ask(task, question),
            Outcome::Checked(work) if publishes => {
                (task.state, task.work.checked) = (TaskState::Publishing, Some(work.clone()));
            }
            Outcome::Checked(work) => {
                finish(
                    task,
                    &work.summary,
                    "The checks have passed. Nothing is published until you ask for a pull request.",
                );
            }
            // The branch was pushed, and its pull request was refused.
            Outcome::Unchanged { .. } if has_branch && task.pull.is_none() => task.state = TaskState::Publishing,
            Outcome::Unchanged { summary } if has_branch => finish(task, summary, "Nothing needed changing."),
            Outcome::Unchanged { summary } => {
                return Err(Stop::failed("coding_patch_empty", format!("Codex changed nothing: {summary}")));
            }
        }
        Ok(())
    };
    driver.update(settle).await?
}

impl Coding {
    fn task(id: String, title: &str, origin: Origin, target: &Target, request: Request) -> Task<Self> {
        let kind = if matches!(request, Request::Issue { .. }) { "reviewed" } else { "direct" };
        let work = Self { request, base: target.base().into(), checked: None };
        let mut task = Task::new(id, kind, title, &origin.member, target, work);
        task.origin = Some(origin);
        task
    }

    fn policy(&self) -> Policy {
        if self.conversation().is_some() { Policy::Direct } else { Policy::Reviewed }
    }

    fn has_news(&self) -> bool {
        self.conversation().is_some_and(Conversation::has_news)
    }

    fn conversation(&self) -> Option<&Conversation> {
        if let Request::Conversation(conversation) = &self.request { Some(conversation) } else { None }
    }

    fn converse(&mut self, change: impl FnOnce(&mut Conversation)) {
        if let Request::Conversation(conversation) = &mut self.request {
            change(conversation);
        }
    }
}

fn branch(task: &Task<Coding>) -> String {
    format!("pier/{}", task.id)
}

/// What the next commit goes on.
fn head(task: &Task<Coding>) -> Revision {
    Revision::Branch(if task.progress.pushes > 0 { branch(task) } else { task.work.base.clone() })
}

fn ask(task: &mut Task<Coding>, question: &str) {
    (task.state, task.question) = (TaskState::Waiting, Some(question.into()));
    task.work.converse(|conversation| conversation.reply(question));
    task.tell(&format!("Codex asks: {question}"));
}

/// Ends a round with what Codex says of it, and with `news` of Pier's.
fn finish(task: &mut Task<Coding>, summary: &str, news: &str) {
    task.state = match task.work.policy() {
        Policy::Reviewed => TaskState::Succeeded,
        Policy::Direct if task.work.has_news() => TaskState::Queued,
        Policy::Direct => TaskState::Review,
    };
    task.summary = Some(summary.into());
    task.work.converse(|conversation| conversation.reply(summary));
    task.tell(format!("{news}\n\n{summary}").trim());
}
