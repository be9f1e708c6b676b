//! Follows a run for one reader: waits for news, and reads the store when it may have more.

use std::sync::Arc;

use pier_store::{Subscription, Topic};

use super::feed::Feed;
use super::reader::Reader;
use super::{Bookmark, RunEvent, RunStatus, raw_json};
use crate::{Actor, Service, ServiceError};

/// The most entries that a reader holds at once.
const PAGE: u32 = 16;

pub struct RunStream {
    service: Service,
    actor: Actor,
    run: String,
    feed: Arc<Feed>,
    progress: Subscription,
    workspace: Subscription,
    reader: Reader,
    /// Whether the store may have more.
    is_behind: bool,
    state: Option<RunStatus>,
    questions: Vec<String>,
}

impl RunStream {
    pub(super) fn new(service: &Service, actor: Actor, run: String, bookmark: Bookmark) -> Self {
        Self {
            feed: service.feeds.of(&run),
            progress: service.store.subscribe(Topic::Run(run.clone())),
            workspace: service.store.subscribe(Topic::Workspace(actor.workspace.id.clone())),
            reader: Reader::at(bookmark),
            service: service.clone(),
            actor,
            run,
            is_behind: true,
            state: None,
            questions: Vec::new(),
        }
    }

    /// The next event, with the bookmark from which to resume after it. `None` after the run's end, and when this
    /// process shuts down. Fails if the reader loses the right to see the run.
    pub async fn next(&mut self) -> Result<Option<(Bookmark, RunEvent)>, ServiceError> {
        let feed = self.feed.clone();
        while self.reader.ready.is_empty() && !self.state.is_some_and(RunStatus::has_ended) {
            let changed = feed.changed();
            if self.is_behind || !self.reader.follow(&feed.read()) {
                self.catch_up().await?;
            } else if self.reader.ready.is_empty() {
                tokio::select! {
                    biased;
                    () = self.workspace.changed() => self.check_access().await?,
                    () = self.progress.changed() => self.is_behind = true,
                    () = changed => {}
                    () = self.service.closed.cancelled() => break,
                }
            }
        }
        Ok(self.reader.ready.pop_front())
    }

    /// The reader may have lost their role or their membership.
    async fn check_access(&mut self) -> Result<(), ServiceError> {
        let workspace = self.service.workspaces.snapshot(&self.actor.workspace.id).await?;
        self.actor = Actor::of_member(workspace, &self.actor.member).ok_or_else(|| ServiceError::not_found("run"))?;
        self.is_behind = true;
        Ok(())
    }

    async fn catch_up(&mut self) -> Result<(), ServiceError> {
        // The run is read first, so that one which has ended has all its entries.
        let run = self.service.runs().get(&self.actor, &self.run).await?;
        let from = self.reader.bookmark.entry;
        let entries = self.service.store.run_entries(&self.actor.workspace.id, &self.run, from, PAGE).await?;
        self.is_behind = !entries.is_empty();

        if !run.state.has_ended() && self.state.replace(run.state) != Some(run.state) {
            self.reader.push(RunEvent::State { state: run.state });
        }
        for stored in entries {
            let entry = raw_json(stored.body)?;
            self.reader.take_entry(&self.feed.read(), stored.seq, entry);
        }
        if self.is_behind {
            return Ok(());
        }
        if run.state.has_ended() {
            self.reader.take(&self.feed.read(), u32::MAX);
            self.state = Some(run.state);
            self.reader.push(RunEvent::End(Box::new(run)));
        } else if !run.questions.iter().map(|question| &question.id).eq(&self.questions) {
            self.questions = run.questions.iter().map(|question| question.id.clone()).collect();
            self.reader.push(RunEvent::Questions { questions: run.questions });
        }
        Ok(())
    }
}
