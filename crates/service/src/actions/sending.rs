//! The one request, and the search for its effect when nobody saw the answer.

use std::sync::Arc;

use pier_store::ActionRecord;
use serde_json::Value;
use tokio::time::timeout;

use super::{Action, ActionKind, Sent};
use crate::builtins::WeakService;
use crate::{Service, ServiceError, Workspace};

/// How often, in the time that one request may take, a process asks for actions in doubt.
const ROUNDS_PER_REQUEST: u32 = 6;

/// After this long without an outcome, the sender is taken for dead.
pub(super) fn patience_ms(kind: &dyn ActionKind) -> i64 {
    2 * kind.timing().request.as_millis() as i64
}

pub(super) fn is_current(kind: &dyn ActionKind, workspace: &Workspace, record: &ActionRecord) -> bool {
    kind.destination(workspace).as_ref() == Some(&record.destination)
}

/// Only for whoever has just moved the action to `sending`.
pub(super) async fn send(
    kind: &dyn ActionKind,
    workspace: &Workspace,
    record: &ActionRecord,
) -> Result<(), ServiceError> {
    let (store, payload) = (&workspace.engine.store, Action::of(record, workspace)?.payload);
    match timeout(kind.timing().request, kind.send(workspace, &record.id, &payload)).await {
        Ok(Sent::Done(result)) => succeed(workspace, record, result).await,
        Ok(Sent::Refused(code)) => Ok(store.settle_action(record, "failed", code.into()).await?),
        Ok(Sent::Unknown) | Err(_) => {
            store.doubt_action(record).await?;
            look_for(kind, workspace, record).await
        }
    }
}

/// Under other settings it would be looked for in the wrong place, so it stays unknown.
pub(super) async fn look_for(
    kind: &dyn ActionKind,
    workspace: &Workspace,
    record: &ActionRecord,
) -> Result<(), ServiceError> {
    let payload = Action::of(record, workspace)?.payload;
    if is_current(kind, workspace, record)
        && let Ok(Some(result)) = timeout(kind.timing().request, kind.find(workspace, &record.id, &payload)).await
    {
        succeed(workspace, record, result).await?;
    }
    Ok(())
}

/// Lasts as long as the service. Storage failures are in the log, and a later round makes up for them.
pub(super) async fn tend(service: WeakService, kind: Arc<dyn ActionKind>) {
    loop {
        tokio::time::sleep(kind.timing().request / ROUNDS_PER_REQUEST).await;
        let Ok(service) = service.upgrade() else { return };
        if service.closed.is_cancelled() {
            return;
        }
        look_for_doubtful(&service, &*kind).await.ok();
    }
}

async fn look_for_doubtful(service: &Service, kind: &dyn ActionKind) -> Result<(), ServiceError> {
    for record in service.store.take_doubtful_actions(kind.tool().name, patience_ms(kind)).await? {
        if let Ok(workspace) = service.workspaces.snapshot(&record.workspace).await {
            look_for(kind, &workspace, &record).await?;
        }
    }
    Ok(())
}

async fn succeed(workspace: &Workspace, record: &ActionRecord, mut result: Value) -> Result<(), ServiceError> {
    workspace.engine.secrets.redact_json(&mut result);
    Ok(workspace.engine.store.settle_action(record, "succeeded", result.to_string()).await?)
}
