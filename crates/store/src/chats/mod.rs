//! Chats: threads whose input comes from a channel, and whose answers are owed to it.
//!
//! A chat's thread is named `chat:CHANNEL:ADDRESS`, so the end of a run tells at no cost whether anything is owed.
//! One process at a time has a channel's [`Seat`](seats::Seat), and with it the inbox and the outbox.

pub(crate) mod inbox;
pub(crate) mod outbox;
pub(crate) mod seats;

use crate::{Durability, Micros, Store, StoreError, Tx};

const PREFIX: &str = "chat:";

crate::statements! {
    FORGET_ARRIVALS = "DELETE FROM inbox WHERE workspace_id = $1 AND created_at < $2 AND body IS NULL";
    FORGET_LETTERS = "DELETE FROM outbox WHERE workspace_id = $1 AND created_at < $2 AND state = 'sent'";
    WITH_SECTION = "SELECT workspace_id FROM settings WHERE section = $1";
    FIRST_INPUT = "SELECT body FROM inputs WHERE workspace_id = $1 AND run_id = $2 AND seq = 0";
    THREAD_SPENDING = "SELECT CAST(COALESCE(SUM(COALESCE(m.cost, m.reserved)), 0) AS BIGINT) FROM threads t
        JOIN runs r ON r.workspace_id = $1 AND r.thread_id = t.id
        JOIN model_requests m ON m.workspace_id = $1 AND m.run_id = r.id AND m.child_id IS NULL
        WHERE t.workspace_id = $1 AND t.name = $2";
}

/// The chat that a thread belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChatName<'a> {
    pub channel: &'a str,
    /// The channel's own name for the chat. That of a group, which several people read, starts with `-`.
    pub address: &'a str,
}

impl<'a> ChatName<'a> {
    pub fn of(thread: &'a str) -> Option<Self> {
        let (channel, address) = thread.strip_prefix(PREFIX)?.split_once(':')?;
        Some(Self { channel, address })
    }

    pub fn is_group(self) -> bool {
        self.address.starts_with('-')
    }

    pub fn thread(self) -> String {
        format!("{PREFIX}{}:{}", self.channel, self.address)
    }
}

impl Store {
    /// Deletes the records of what was received or posted before a time and has been dealt with.
    pub async fn forget_chat_traffic(&self, workspace: &str, before_ms: i64) -> Result<(), StoreError> {
        let workspace = workspace.to_owned();
        let forget = move |tx: &Tx| {
            tx.execute(FORGET_ARRIVALS, &[&workspace, &before_ms])?;
            tx.execute(FORGET_LETTERS, &[&workspace, &before_ms]).map(drop)
        };
        self.database.transact(Durability::Written, forget).await
    }

    /// The ids of the workspaces that have saved this section of their settings.
    pub async fn workspaces_with(&self, section: &str) -> Result<Vec<String>, StoreError> {
        let section = section.to_owned();
        self.database.read(move |tx| tx.all(WITH_SECTION, &[&section], |row| row.get(0))).await
    }

    /// The input that the run was admitted with.
    pub async fn first_input(&self, workspace: &str, run: &str) -> Result<Option<String>, StoreError> {
        let (workspace, run) = (workspace.to_owned(), run.to_owned());
        self.database.read(move |tx| tx.one(FIRST_INPUT, &[&workspace, &run], |row| row.get(0))).await
    }

    /// Of the runs that retention has left.
    pub async fn thread_spending(&self, workspace: &str, thread: &str) -> Result<Micros, StoreError> {
        let (workspace, thread) = (workspace.to_owned(), thread.to_owned());
        let sum = self.database.read(move |tx| tx.one(THREAD_SPENDING, &[&workspace, &thread], |row| row.get(0)));
        sum.await.map(Option::unwrap_or_default)
    }
}
