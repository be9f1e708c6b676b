//! The one request, and the search for its effect when nobody saw the answer.

use std::sync::Arc;

use pier_store::{ActionRecord, Subscription};
use serde_json::Value;
use tokio::time::timeout;

use super::{Action, ActionKind, ActionState, Approved, Sent};
use crate::builtins::WeakService;
use crate::chats::Note;
use crate::team::Origin;
use crate::worker::sleep_until;
use crate::{Service, ServiceError, Workspace};

const PAUSE_AFTER_FAILURE_MS: i64 = 1_000;

/// After this long without an outcome, the sender is taken for dead.
pub(super) fn patience_ms(kind: &dyn ActionKind) -> i64 {
    2 * kind.timing().request.as_millis() as i64
}

pub(super) fn is_current(kind: &dyn ActionKind, workspace: &Workspace, record: &ActionRecord) -> bool {
    kind.destination(workspace).as_ref() == Some(&record.destination)
}

/// Only for whoever has just moved the action to `sending`.
pub(super) async fn send(
    service: &Service,
    kind: &dyn ActionKind,
    workspace: &Arc<Workspace>,
    record: &ActionRecord,
) -> Result<(), ServiceError> {
    match timeout(kind.timing().request, kind.send(&approved(service, workspace, record)?)).await {
        Ok(Sent::Done(result)) => succeed(workspace, record, result).await,
        Ok(Sent::Refused(code)) => Ok(service.store.settle_action(record, "failed", code.into()).await?),
        Ok(Sent::Unknown) | Err(_) => {
            service.store.doubt_action(record).await?;
            look_for(service, kind, workspace, record).await.map(drop)
        }
    }
}

/// Whether it was found. Under other settings it would be looked for in the wrong place, so it stays unknown.
pub(super) async fn look_for(
    service: &Service,
    kind: &dyn ActionKind,
    workspace: &Arc<Workspace>,
    record: &ActionRecord,
) -> Result<bool, ServiceError> {
    let action = approved(service, workspace, record)?;
    if is_current(kind, workspace, record)
        && let Ok(Some(result)) = timeout(kind.timing().request, kind.find(&action)).await
    {
        return succeed(workspace, record, result).await.map(|()| true);
    }
    Ok(false)
}

/// Lasts as long as the service, and sleeps while no action is in doubt. Storage failures are in the log.
pub(super) async fn tend(service: WeakService, mut changes: Subscription) {
    loop {
        let Ok(service) = service.upgrade() else { return };
        let next = look_for_doubtful(&service).await;
        let (next, closed) =
            (next.unwrap_or(Some(pier_model::now_ms() + PAUSE_AFTER_FAILURE_MS)), service.closed.clone());
        drop(service);
        tokio::select! {
            () = sleep_until(next) => {}
            () = changes.changed() => {}
            () = closed.cancelled() => return,
        }
    }
}

/// Returns when to look again.
async fn look_for_doubtful(service: &Service) -> Result<Option<i64>, ServiceError> {
    let mut times = Vec::new();
    for (name, time) in service.store.next_doubts().await? {
        let Ok(kind) = service.actions().kind(&name) else { continue };
        times.push(time);
        if time > pier_model::now_ms() {
            continue;
        }
        for record in service.store.take_doubtful_actions(name, patience_ms(&*kind)).await? {
            if let Ok(workspace) = service.workspaces.snapshot(&record.workspace).await
                && look_for(service, &*kind, &workspace, &record).await?
            {
                let id = format!("action:{}:{:?}", record.id, ActionState::Succeeded);
                service.store.post(&workspace.id, Note::Action(record.id).letter(id, &record.thread, None)).await?;
            }
        }
    }
    Ok(times.into_iter().min())
}

fn approved(service: &Service, workspace: &Arc<Workspace>, record: &ActionRecord) -> Result<Approved, ServiceError> {
    let Action { id, payload, member, thread, .. } = Action::of(record, workspace)?;
    Ok(Approved {
        service: service.clone(),
        workspace: workspace.clone(),
        id,
        payload,
        origin: Origin { member, thread },
    })
}

async fn succeed(workspace: &Workspace, record: &ActionRecord, mut result: Value) -> Result<(), ServiceError> {
    workspace.engine.secrets.redact_json(&mut result);
    Ok(workspace.engine.store.settle_action(record, "succeeded", result.to_string()).await?)
}
