//! What a signed delivery does. It makes no request to GitHub, and a task commits together with its receipts.

mod tags;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use pier_codex::{Link, Target, Task, TaskState, Tasks};
use pier_github::{Connection, member_of};
use pier_service::team::{Batch, Record, Records, Stored};
use pier_service::{ErrorKind, Revised, Service, ServiceError, Workspace};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::assignment::{self, Assignment, Cause, Goal, Progress, is_on};
use crate::event::{Change, Event};
use crate::pull::{Heading, Pull};
use crate::settings::{ReviewRepository, ReviewSettings};
use crate::workflow::REVIEW;

const RECEIPT_LIFE: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// Each lost attempt is another delivery's success, so this many are lost only in a flood.
const MOST_ATTEMPTS: usize = 100;

/// GitHub shows it beside the delivery, to the App's owner.
#[derive(Serialize, ToSchema)]
#[serde(tag = "outcome", rename_all = "lowercase")]
pub enum WebhookOutcome {
    Queued { task: String },
    Cancelled { tasks: usize },
    Duplicate,
    Ignored { reason: &'static str },
}

/// `None` means that another writer got between, and nothing was queued.
type Attempt = Result<Option<WebhookOutcome>, ServiceError>;

/// That a delivery, a commit or a comment has been dealt with.
#[derive(Serialize, Deserialize)]
struct Receipt {
    task: Option<String>,
}

impl Stored for Receipt {
    const KIND: &'static str = "review.receipt";
}

pub struct Delivery {
    key: String,
    workspace: Arc<Workspace>,
    connection: Connection,
    settings: Revised<ReviewSettings>,
    records: Records,
    tasks: Tasks<Assignment>,
    /// Over all its attempts.
    cancelled: AtomicUsize,
}

impl Delivery {
    pub fn new(
        service: &Service,
        workspace: Arc<Workspace>,
        connection: Connection,
        id: String,
    ) -> Result<Self, ServiceError> {
        Ok(Self {
            key: format!("delivery:{id}"),
            settings: workspace.settings()?,
            records: service.team().records(&workspace.id),
            tasks: Tasks::of(service, &workspace.id),
            cancelled: AtomicUsize::new(0),
            workspace,
            connection,
        })
    }

    pub async fn take(&self, event: Option<Event>) -> Result<WebhookOutcome, ServiceError> {
        for _ in 0..MOST_ATTEMPTS {
            if let Some(outcome) = self.attempt(event.as_ref()).await? {
                return Ok(outcome);
            }
        }
        Err(ServiceError::new(ErrorKind::TooMany, "review_busy", "too many deliveries at once; redeliver this one"))
    }

    async fn attempt(&self, event: Option<&Event>) -> Attempt {
        let Some(Event { installation, change }) = event else { return ignored("the bot has no use for this event") };
        if !self.settings.value.enabled {
            return ignored("Review Bot is off");
        }
        if *installation != Some(self.connection.installation) {
            return ignored("the installation is not this workspace's");
        }
        if self.records.get::<Receipt>(&self.key).await?.is_some() {
            return Ok(Some(WebhookOutcome::Duplicate));
        }
        match change {
            Change::Proposed { repository, pull, before, is_renewed } => {
                self.proposed(*repository, pull, before.clone(), *is_renewed).await
            }
            Change::Commented { repository, pull, place, comment } => {
                self.commented(*repository, pull, *place, comment).await
            }
            &Change::Closed { repository, number } => {
                self.cancel(Cause::Closed, |task| is_on(task, repository, number)).await
            }
            &Change::Drafted { repository, number } => {
                self.cancel(Cause::Drafted, |task| is_on(task, repository, number) && task.work.goal.is_automatic())
                    .await
            }
            Change::Withdrawn { repositories } => {
                let is_lost = |id| repositories.as_ref().is_none_or(|lost| lost.contains(&id));
                self.cancel(Cause::Uninstalled, |task| is_lost(task.repository.id)).await
            }
        }
    }

    async fn proposed(&self, repository: u64, pull: &Pull, before: Option<String>, is_renewed: bool) -> Attempt {
        let Some((policy, target)) = self.policy(repository).filter(|(policy, _)| policy.auto_review) else {
            return ignored("the repository has no automatic reviews");
        };
        if pull.draft || !pull.is_open() {
            return ignored("the pull request is a draft, or closed");
        }
        let is_member = pull.user.as_ref().is_some_and(|user| member_of(&self.workspace, user.id).is_some());
        let is_for_stranger = !is_member && !pull.is_by_insider();
        if is_for_stranger && !policy.review_strangers {
            return ignored(
                "the author is neither a collaborator nor linked to a member; a maintainer can tag the bot",
            );
        }
        let key = format!("commit:{repository}:{}:{}", pull.heading.number, pull.head.sha);
        let earlier = self.records.get::<Receipt>(&key).await?;
        if let Some(earlier) = &earlier {
            let task = self.tasks.get(earlier.value.task.as_deref().unwrap_or_default()).await?;
            if !task.is_some_and(|task| may_be_redone(&task, is_renewed)) {
                return Ok(Some(WebhookOutcome::Duplicate));
            }
        }
        let goal = Goal::AutomaticReview { head: pull.head.sha.clone(), before };
        let mut task = self.task(&target, &pull.heading, &policy.reviewer, goal);
        task.work.is_for_stranger = is_for_stranger;
        let mut subject = receipt(&key, Some(&task.id));
        subject.revision = earlier.map_or(0, |earlier| earlier.revision);
        self.admit(task, subject).await
    }

    async fn cancel(&self, cause: Cause, is_chosen: impl Fn(&Task<Assignment>) -> bool + Send + Sync) -> Attempt {
        let tasks = self.cancel_tasks(cause, is_chosen).await?;
        let is_first = self.records.save(&mut receipt(&self.key, None)).await?;
        Ok(is_first.then_some(WebhookOutcome::Cancelled { tasks }))
    }

    async fn cancel_tasks(
        &self,
        cause: Cause,
        is_chosen: impl Fn(&Task<Assignment>) -> bool + Send + Sync,
    ) -> Result<usize, ServiceError> {
        let count = assignment::cancel(&self.tasks, cause, is_chosen).await?;
        Ok(self.cancelled.fetch_add(count, Ordering::Relaxed) + count)
    }

    fn policy(&self, repository: u64) -> Option<(&ReviewRepository, Target)> {
        Some((self.settings.value.repository(repository)?, Target::of(&self.workspace, repository)?))
    }

    fn task(&self, target: &Target, pull: &Heading, member: &str, goal: Goal) -> Task<Assignment> {
        let kind = goal.kind();
        let work = Assignment {
            number: pull.number,
            goal,
            is_for_stranger: false,
            requests: Vec::new(),
            revisions: (self.settings.revision, self.connection.revision),
            queued_at: Timestamp::now(),
            restarts: 0,
            progress: Progress::Unposted,
            cancelled_by: None,
            report: None,
            branch: None,
            result: None,
        };
        let mut task = Task::new(uuid::Uuid::now_v7().to_string(), kind, &pull.title, member, target, work);
        task.pull = Some(Link { number: pull.number, url: pull.html_url.clone() });
        task
    }

    async fn admit(&self, task: Task<Assignment>, subject: Record<Receipt>) -> Attempt {
        let id = task.id.clone();
        let is_admitted = self.tasks.admit(task, self.receipts(&subject)).await?;
        Ok(is_admitted.then_some(WebhookOutcome::Queued { task: id }))
    }

    /// This delivery's, and that of the commit or comment that it is about.
    fn receipts(&self, subject: &Record<Receipt>) -> Batch {
        Batch::default().save(&receipt(&self.key, subject.value.task.as_deref())).save(subject)
    }
}

fn receipt(key: &str, task: Option<&str>) -> Record<Receipt> {
    Record::new(key, Receipt { task: task.map(str::to_owned) }).lasting(RECEIPT_LIFE)
}

fn ignored(reason: &'static str) -> Attempt {
    Ok(Some(WebhookOutcome::Ignored { reason }))
}

/// A commit gets a second automatic task only if the first was cancelled before it could post: when the pull request
/// is reopened or marked ready, or when a push takes it back to a commit that had been superseded.
fn may_be_redone(task: &Task<Assignment>, is_renewed: bool) -> bool {
    (task.cancel_requested || task.state == TaskState::Cancelled)
        && !task.has_begun(REVIEW)
        && (is_renewed || task.work.cancelled_by == Some(Cause::NewerCommit))
}
