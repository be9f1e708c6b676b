//! Writes to outside services. A model proposes one, the member who asked approves it, and it is sent at most once.

mod kind;
mod plugin;
mod sending;
mod view;

use std::sync::Arc;

use pier_store::{ActionRecord, Decision, Page, Topic};

pub(crate) use kind::Kinds;
pub use kind::{ActionKind, Approved, Draft, Sent, Timing};
pub(crate) use plugin::{ActionsPlugin, OUTCOME_TYPE};
pub use view::{Action, ActionState};

use crate::builtins::WeakService;
use crate::{Actor, ErrorKind, Service, ServiceError, Workspace};

#[derive(Clone, Copy)]
pub struct Actions<'a>(&'a Service);

impl Service {
    pub fn actions(&self) -> Actions<'_> {
        Actions(self)
    }
}

impl Actions<'_> {
    /// Offers a kind, and looks after its actions that are in doubt. Every process must do so before it serves.
    pub fn register(self, kind: Arc<dyn ActionKind>) {
        let mut kinds = self.0.action_kinds.0.write();
        if kinds.is_empty() {
            tokio::spawn(sending::tend(WeakService::of(self.0), self.0.store.subscribe(Topic::Actions)));
        } else {
            self.0.store.announce(Topic::Actions);
        }
        kinds.push(kind);
    }

    /// Whether it is worth looking for the workspace's actions. One may outlast the offer of its kind.
    pub(crate) fn are_possible_in(self, workspace: &Workspace) -> bool {
        !workspace.team.is_empty() || self.kinds().iter().any(|kind| kind.destination(workspace).is_some())
    }

    pub(crate) fn kinds(self) -> Vec<Arc<dyn ActionKind>> {
        self.0.action_kinds.0.read().clone()
    }

    /// Newest first. A member has their own; owners and admins have all of the workspace's.
    pub async fn list(self, by: &Actor, thread: Option<String>, page: Page) -> Result<Vec<Action>, ServiceError> {
        let member = (!by.is_admin()).then(|| by.member.clone());
        let records = self.0.store.actions(&by.workspace.id, member, thread, page).await?;
        records.iter().map(|record| Action::of(record, &by.workspace)).collect()
    }

    pub async fn get(self, by: &Actor, id: &str) -> Result<Action, ServiceError> {
        Action::of(&self.find(by, id).await?, &by.workspace)
    }

    /// Sends the action whose `hash` the member was shown, and returns it with its outcome.
    pub async fn approve(self, by: &Actor, id: &str, hash: &str) -> Result<Action, ServiceError> {
        let (service, actor, action, hash) = (self.0.clone(), by.clone(), id.to_owned(), hash.to_owned());
        // A caller who leaves must not stop it between the reservation and the request.
        let work = tokio::spawn(async move {
            let (kind, actor, record) = service.actions().reserve(&actor, &action, &hash).await?;
            sending::send(&service, &*kind, &actor.workspace, &record).await
        });
        work.await.map_err(ServiceError::internal)??;
        self.get(by, id).await
    }

    pub async fn reject(self, by: &Actor, id: &str) -> Result<Action, ServiceError> {
        loop {
            let (by, ..) = self.pending(by, id).await?;
            if self.decide(&by, id, "rejected", None).await? {
                return self.get(&by, id).await;
            }
        }
    }

    /// Looks once more for the effect of an action that has no outcome yet. Any other is returned as it is.
    pub async fn reconcile(self, by: &Actor, id: &str) -> Result<Action, ServiceError> {
        let record = self.find(by, id).await?;
        if matches!(Action::of(&record, &by.workspace)?.state, ActionState::Sending | ActionState::Unknown) {
            sending::look_for(self.0, &*self.kind(&record.kind)?, &by.workspace, &record).await?;
        }
        self.get(by, id).await
    }

    /// Wins the one right to send it. A change to the workspace meanwhile has everything judged again.
    async fn reserve(
        self,
        by: &Actor,
        id: &str,
        hash: &str,
    ) -> Result<(Arc<dyn ActionKind>, Actor, ActionRecord), ServiceError> {
        loop {
            let (by, record, action) = self.pending(by, id).await?;
            if action.hash != hash {
                return Err(conflict("approval_changed", "that is not this action's hash: read the action again"));
            }
            crate::worker::check_pauses(&by.workspace)?;
            let kind = self.kind(&record.kind)?;
            if !kind.permits(&by) {
                return Err(ServiceError::forbidden("you may no longer do what this action does"));
            }
            if !sending::is_current(&*kind, &by.workspace, &record) {
                if self.decide(&by, id, "revoked", None).await? {
                    return Err(conflict("approval_stale", "the action's settings have changed since it was proposed"));
                }
            } else if self.decide(&by, id, "sending", Some(sending::patience_ms(&*kind))).await? {
                return Ok((kind, by, record));
            }
        }
    }

    /// The actor as they are now, and an action that is still theirs to decide.
    async fn pending(self, by: &Actor, id: &str) -> Result<(Actor, ActionRecord, Action), ServiceError> {
        let by = self.0.workspaces.member_now(&by.workspace.id, &by.member).await?;
        let record = self.find(&by, id).await?;
        if record.member != by.member {
            let rule = "only the member who asked for an action may decide on it";
            return Err(ServiceError::new(ErrorKind::Forbidden, "approval_denied", rule));
        }
        let action = Action::of(&record, &by.workspace)?;
        match action.state {
            ActionState::Pending => Ok((by, record, action)),
            ActionState::Expired => Err(conflict("approval_expired", "the proposal has expired: ask for a new one")),
            _ => Err(conflict("approval_consumed", "the action has been decided already")),
        }
    }

    async fn decide(
        self,
        by: &Actor,
        id: &str,
        state: &'static str,
        patience_ms: Option<i64>,
    ) -> Result<bool, ServiceError> {
        let entry = by.audit(&format!("action.{state}"), id);
        let decision = Decision { state, patience_ms, revision: by.workspace.revision, entry };
        Ok(self.0.store.decide_action(&by.workspace.id, id, decision).await?)
    }

    async fn find(self, by: &Actor, id: &str) -> Result<ActionRecord, ServiceError> {
        let record = self.0.store.action(&by.workspace.id, id).await?;
        record.filter(|it| by.is_admin() || it.member == by.member).ok_or_else(|| ServiceError::not_found("action"))
    }

    fn kind(self, name: &str) -> Result<Arc<dyn ActionKind>, ServiceError> {
        self.kinds().into_iter().find(|kind| kind.tool().name == name).ok_or_else(|| {
            let cause = format!("this process has no action called {name}");
            ServiceError::new(ErrorKind::Unavailable, "action_unavailable", cause)
        })
    }
}

fn conflict(code: &'static str, message: &str) -> ServiceError {
    ServiceError::new(ErrorKind::Conflict, code, message)
}
