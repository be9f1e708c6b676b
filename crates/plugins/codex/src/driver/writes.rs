//! Writes to GitHub. Each is reserved in the task before it is sent, so a crash never has it made twice.

use std::time::Duration;

use pier_github::{GithubError, Operation, Written};
use pier_runner::{Change, Commit, Landing, Lease, Phase, Remote, RunnerError};
use pier_service::ServiceError;
use pier_service::team::Batch;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::guard::authorize;
use super::stop::MOST_ATTEMPTS;
use super::{Driver, Stop, Workflow};
use crate::tasks::{KeptPatch, Progress, Stage, Write};

pub(super) const OUTCOME_UNKNOWN: &str = "coding_outcome_unknown";
const MOST_LOOKS: u32 = 5;
const MOST_MOVES: u32 = 3;
/// For each of its calls. The guard does not interrupt a publication.
const LONGEST_PUBLICATION: Duration = Duration::from_secs(15 * 60);

impl<W: Workflow> Driver<W> {
    /// Awaits `send` at most once for this name, and otherwise `find`. A refusal, which had no effect, frees the name.
    pub async fn once<T: Serialize + DeserializeOwned + Send>(
        &self,
        name: &str,
        send: impl Future<Output = Written<T>> + Send,
        find: impl Future<Output = Result<Option<T>, GithubError>> + Send,
    ) -> Result<T, Stop> {
        let earlier = self.task().await?.writes.remove(name);
        let (written, looks) = match earlier {
            Some(Write::Done(result)) => return Ok(serde_json::from_value(result).map_err(ServiceError::internal)?),
            Some(Write::InDoubt { looks }) => (Written::Unknown, looks + 1),
            Some(Write::Lost) => (Written::Unknown, MOST_LOOKS),
            None => {
                self.reserve(name).await?;
                (send.await, 1)
            }
        };
        let found = match written {
            Written::Done(result) => Some(result),
            Written::Refused(error) => return self.release(name).await.and(Err(error.into())),
            Written::Unknown => find.await?,
        };
        let Some(result) = found else {
            let doubt = || if looks < MOST_LOOKS { Write::InDoubt { looks } } else { Write::Lost };
            // The wait follows the number of looks, whatever setbacks came before the write.
            self.note(|task| (_, task.attempts) = (task.writes.insert(name.into(), doubt()), looks)).await?;
            let stop = Stop::failed(OUTCOME_UNKNOWN, "GitHub's reply was lost, and its effect is not to be seen");
            return Err(if looks < MOST_LOOKS { stop.retried(MOST_ATTEMPTS, Duration::ZERO) } else { stop });
        };
        let stored = serde_json::to_value(&result).map_err(ServiceError::internal)?;
        self.update(|task| _ = task.writes.insert(name.into(), Write::Done(stored.clone()))).await?;
        Ok(result)
    }

    /// Pushes the checked patch as one commit, and returns its id. `None` if the branch has moved.
    ///
    /// Unlike other writes, a push can be sent again: the commit is the same, and the branch takes it only once.
    pub async fn push(&self, branch: &str, lease: Lease) -> Result<Option<String>, Stop> {
        let task = self.task().await?;
        let was_begun = task.has_begun(Progress::PUSH);
        let Progress { stage, parent, pushes, moves, .. } = task.progress;
        let (work, time, parent) = match (stage, parent) {
            (Stage::Pushed(commit), _) => return Ok(Some(commit)),
            (Stage::Checked { work, time }, Some(parent)) => (work, time, parent),
            _ => return Err(RunnerError::NotPrepared.into()),
        };
        let author = self.target().await?.connection.bot_login();
        let change = Change {
            parent,
            patch: self.tasks.patch(&self.id, pushes).await?.value.patch,
            message: format!("{}\n\n{}", work.title.trim(), work.body.trim()),
            email: format!("{author}@users.noreply.github.com"),
            author,
            time,
        };
        let remote = self.remote(Operation::Publication).await?;
        let landing = async {
            let commit = self.job.clone().time_cap(LONGEST_PUBLICATION).commit(&remote, &change).await?;
            let has_landed = was_begun && matches!(commit.landing(&remote, branch, lease).await?, Landing::Landed);
            let has_landed = has_landed || self.land(&commit, &remote, branch, lease).await?;
            Ok::<_, Stop>(has_landed.then(|| commit.id().to_owned()))
        };
        let Some(commit) = self.step(Phase::Publish, landing, |result| matches!(result, Ok(Some(_)))).await?? else {
            self.update(|task| task.progress.moves = moves + 1).await?;
            return if moves < MOST_MOVES { Ok(None) } else { Err(RunnerError::HeadMoved.into()) };
        };
        self.keep(pushes, KeptPatch { patch: change.patch, commit: Some(commit.clone()) }, |task| {
            task.writes.remove(Progress::PUSH);
            (task.progress.stage, task.progress.pushes) = (Stage::Pushed(commit.clone()), pushes + 1);
        })
        .await?;
        Ok(Some(commit))
    }

    /// False if the branch has moved.
    async fn land(&self, commit: &Commit, remote: &Remote, branch: &str, lease: Lease) -> Result<bool, Stop> {
        self.reserve(Progress::PUSH).await?;
        let Err(error) = commit.push(remote, branch, lease).await else { return Ok(true) };
        let outcome = match commit.landing(remote, branch, lease).await? {
            Landing::Landed => return Ok(true),
            Landing::Moved(_) => Ok(false),
            Landing::Absent => Err(error.into()),
        };
        self.release(Progress::PUSH).await.and(outcome)
    }

    /// Commits only if neither the task nor the workspace has changed since the authority was checked.
    async fn reserve(&self, name: &str) -> Result<(), Stop> {
        loop {
            let (mut record, workspace) = (self.record().await?, self.workspace().await?);
            if record.value.state.is_active() {
                authorize(&record.value, &workspace)?;
            }
            record.value.writes.insert(name.into(), Write::InDoubt { looks: 0 });
            if self.tasks.save(record, Batch::default().if_unchanged(&workspace)).await? {
                return Ok(());
            }
        }
    }

    async fn release(&self, name: &str) -> Result<(), Stop> {
        self.note(|task| _ = task.writes.remove(name)).await
    }
}
