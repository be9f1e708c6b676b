//! Threads and their history.

use jiff::Timestamp;
use pier_core::ThreadInfo;
use pier_store::{Opened, Page, StoredEntry, ThreadView};
use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{Runs, listed_for, may_see, raw_json};
use crate::{Actor, ServiceError};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Thread {
    pub id: String,
    pub name: String,
    /// The first words of its first prompt. Only lists have it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headline: Option<String>,
    /// Who started it. A thread from the command line has nobody.
    pub member: Option<String>,
    /// How many runs it has had.
    pub runs: i64,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub updated_at: Timestamp,
}

#[derive(Serialize, ToSchema)]
pub struct History {
    /// Oldest first.
    pub entries: Vec<HistoryEntry>,
    /// The `from` of the next page. Null at the end of the thread.
    pub next: Option<u32>,
}

#[derive(Serialize, ToSchema)]
pub struct HistoryEntry {
    /// Its place in the thread, from zero.
    pub seq: u32,
    /// The run that added it.
    pub run: String,
    /// Pi's `SessionEntry`.
    #[schema(value_type = Object)]
    pub entry: Box<RawValue>,
}

impl Runs<'_> {
    /// Newest first.
    pub async fn threads(
        self,
        actor: &Actor,
        member: Option<String>,
        prefix: String,
        page: Page,
    ) -> Result<Vec<Thread>, ServiceError> {
        let member = listed_for(actor, member)?;
        let threads = self.0.store.threads(&actor.workspace.id, member.as_deref(), prefix, page).await?;
        let headlines = self.headlines(actor, Opened::Thread, threads.iter().map(|it| it.id.clone()).collect()).await?;
        Ok(threads.into_iter().zip(headlines).map(|(it, headline)| Thread { headline, ..Thread::of(it) }).collect())
    }

    pub async fn thread(self, actor: &Actor, name: &str) -> Result<Thread, ServiceError> {
        ThreadInfo::check_name(name)?;
        let thread = self.0.store.thread(&actor.workspace.id, name).await?;
        let thread = thread.filter(|thread| may_see(actor, thread.member.as_deref()));
        thread.map(Thread::of).ok_or_else(|| ServiceError::not_found("thread"))
    }

    /// At most `limit` entries, the first of them at `from`. A page of large entries has fewer.
    pub async fn history(self, actor: &Actor, name: &str, from: u32, limit: u32) -> Result<History, ServiceError> {
        let thread = self.thread(actor, name).await?;
        let read = |from, limit| self.0.store.thread_entries(&actor.workspace.id, &thread.id, from, limit);
        let page = read(from, limit).await?;
        let next = read(page.last().map_or(from, |last| last.seq + 1), 1).await?.first().map(|entry| entry.seq);
        let entry = |StoredEntry { seq, run_id, body }| Ok(HistoryEntry { seq, run: run_id, entry: raw_json(body)? });
        Ok(History { entries: page.into_iter().map(entry).collect::<Result<_, ServiceError>>()?, next })
    }
}

impl Thread {
    fn of(ThreadView { id, name, member, runs, created_at, updated_at }: ThreadView) -> Self {
        let (created_at, updated_at) = (crate::time(created_at), crate::time(updated_at));
        Self { id, name, headline: None, member, runs, created_at, updated_at }
    }
}
