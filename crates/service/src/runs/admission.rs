//! What a new run must pass before it is stored.

use pier_core::{Delivery, Selection, ThreadInfo};
use pier_store::{Admission, ChatName, Submission};
use tokio::task::JoinHandle;

use super::{NewRun, Runs, Setup, to_json};
use crate::{Actor, ErrorKind, ServiceError};

const LONGEST_REQUEST_ID: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Door {
    Api,
    /// The channel vouches that the member is in the chat.
    Chat {
        is_solo: bool,
    },
}

impl Runs<'_> {
    /// The run's id, and its job if this process's worker took it up at once.
    pub(crate) async fn admit(
        self,
        actor: &Actor,
        run: NewRun,
        door: Door,
    ) -> Result<(String, Option<JoinHandle<()>>), ServiceError> {
        let service = self.0;
        let NewRun { prompt, thread, request_id, takes_questions, .. } = run;
        thread.as_deref().map(ThreadInfo::check_name).transpose()?;
        let is_chat = thread.as_deref().and_then(ChatName::of).is_some();
        let joins_any_thread = door != Door::Api || actor.is_admin();
        if is_chat && !joins_any_thread {
            return Err(ServiceError::forbidden("only an owner or an admin may start a run in a chat's thread"));
        }
        let (takes_questions, is_solo) = (takes_questions || is_chat, door == Door::Chat { is_solo: true });
        if request_id
            .as_ref()
            .is_some_and(|id| id.is_empty() || id.len() > LONGEST_REQUEST_ID || id.contains(char::is_control))
        {
            return Err(ServiceError::invalid(format!(
                "requestId must be 1 to {LONGEST_REQUEST_ID} bytes of text on one line"
            )));
        }
        let workspace = &actor.workspace;
        let input = prompt.into_input(Delivery::Start, workspace)?;
        crate::worker::check_pauses(workspace)?;

        let run = pier_store::NewRun {
            workspace: actor.workspace.id.clone(),
            setup: to_json(&Setup { is_named: thread.is_some(), takes_questions, is_solo, is_timed: false })?,
            thread: thread.unwrap_or_else(|| uuid::Uuid::now_v7().to_string()),
            request_id,
            input,
            selection: to_json(&Selection::default())?,
        };
        let slot = service.worker.free_slot();
        let submission = Submission {
            run,
            member: actor.member.clone(),
            joins_any_thread,
            most_active: workspace.general.active_runs,
            claim: slot.is_some(),
        };
        let admitted = match service.store.enqueue(submission).await? {
            Admission::Queued { id } => (id, None),
            Admission::Claimed(due) => (due.run.lease.run_id().to_owned(), slot.map(|slot| slot.start(service, due))),
            Admission::Known { id, member } if member.as_ref() == Some(&actor.member) => return Ok((id, None)),
            Admission::Known { .. } => {
                return Err(ServiceError::new(
                    ErrorKind::Conflict,
                    "request_id_taken",
                    "another member has used this requestId",
                ));
            }
            Admission::ForeignThread => {
                return Err(ServiceError::new(
                    ErrorKind::Conflict,
                    "thread_taken",
                    "another member has a thread of this name",
                ));
            }
            Admission::Full => {
                let cause =
                    format!("the workspace has {} unfinished runs, which is its limit", workspace.general.active_runs);
                return Err(ServiceError::new(ErrorKind::TooMany, "queue_full", cause));
            }
        };
        service.metrics.count_admission();
        Ok(admitted)
    }
}
