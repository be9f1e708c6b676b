//! What every channel shares: how a chat's messages become runs, and what its letters say.
//!
//! A channel receives, renders and sends. The store's `chats` module has the seat, the inbox and the outbox.

mod commands;
mod exchange;
mod intake;
mod letters;
mod notices;
pub(crate) mod received_files;

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use parking_lot::RwLock;
use pier_core::Plugin;
use pier_store::{Audit, ChatName, DueRun, MemberChange, MemberRecord};

pub use commands::{ChatCommand, problem_lines};
pub use exchange::shown_entry;
pub use intake::Turn;
pub use letters::{Note, Piece, Reading, clip};
pub(crate) use notices::Notices;

use crate::{Service, ServiceError, WeakService};

/// Longer than any channel repeats what it has not had confirmed.
const TRAFFIC_KEPT: SignedDuration = SignedDuration::from_hours(72);

/// A worker's part in a channel. The methods are called once each, in this order.
#[async_trait]
pub trait Channel: Send + Sync {
    /// Serves every workspace whose seat no other process has, and follows changes to the settings.
    fn start(&self);

    /// What the other side still holds waits for the next process. Answers are still sent.
    fn stop_receiving(&self);

    /// Gives what is owed a few seconds to leave. The rest stays in the outbox.
    async fn close(&self);
}

/// By name, the plugin of each channel that this process has.
#[derive(Default)]
pub(crate) struct Channels(RwLock<HashMap<&'static str, Arc<dyn Plugin>>>);

#[derive(Clone, Copy)]
pub struct Chats<'a>(&'a Service);

impl Service {
    pub fn chats(&self) -> Chats<'_> {
        Chats(self)
    }
}

impl Chats<'_> {
    /// Gives the channel's chats a plugin. Every process must do so before it executes runs.
    pub fn register(self, channel: &'static str, plugin: Arc<dyn Plugin>) {
        self.0.channels.0.write().insert(channel, plugin);
    }

    /// Makes the members whose ids start with `prefix` exactly `ids`, as admins.
    pub async fn mirror_members(self, workspace: &str, prefix: &str, ids: &[String]) -> Result<(), ServiceError> {
        loop {
            let now = self.0.workspaces.snapshot(workspace).await?;
            let extra =
                now.members.iter().map(|member| &member.id).find(|id| id.starts_with(prefix) && !ids.contains(id));
            let (action, id, change) = match (extra, ids.iter().find(|id| now.member(id).is_none())) {
                (Some(id), _) => ("member.remove", id, MemberChange::Remove { member_id: id.clone() }),
                (None, Some(id)) => {
                    let record =
                        MemberRecord { id: id.clone(), name: id.clone(), role: "admin".into(), operator_id: None };
                    ("member.add", id, MemberChange::Put(record))
                }
                (None, None) => return Ok(()),
            };
            let entry = Audit { actor: "environment".into(), action: action.into(), target: id.clone(), version: None };
            self.0.store.change_members(workspace, now.revision, change, entry).await?;
        }
    }

    /// What a chat's sessions have before the workspace's plugins.
    pub(crate) fn plugins(self, thread: &str) -> Vec<Arc<dyn Plugin>> {
        let Some(ChatName { channel, .. }) = ChatName::of(thread) else { return Vec::new() };
        let commands: Arc<dyn Plugin> = Arc::new(commands::CommandsPlugin(WeakService::of(self.0)));
        std::iter::once(commands).chain(self.0.channels.0.read().get(channel).cloned()).collect()
    }

    /// Lets a chat show that its run has been taken up. The answer does not depend on it, so nothing waits for it.
    pub(crate) fn begin(self, due: &DueRun) {
        if ChatName::of(&due.thread).is_some() {
            drop(self.0.store.open_letter(&due.workspace, &due.thread, due.run.lease.run_id()));
        }
    }

    pub(crate) async fn forget_traffic(self, workspace: &str, now: Timestamp) -> Result<(), ServiceError> {
        let before = now.checked_sub(TRAFFIC_KEPT).unwrap_or(Timestamp::MIN);
        Ok(self.0.store.forget_chat_traffic(workspace, before.as_millisecond()).await?)
    }
}
