//! One reader's way through a run: the stored entries, with the feed woven in at its places.

use std::collections::VecDeque;
use std::sync::Arc;

use pier_store::{Subscription, Topic};

use super::feed::{Feed, Live};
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
    /// The latest place in the feed for which the store has been read.
    place: u32,
    state: Option<RunStatus>,
    questions: Vec<String>,
}

struct Reader {
    bookmark: Bookmark,
    /// The number of the last passing event that it has had.
    passing: u64,
    ready: VecDeque<(Bookmark, RunEvent)>,
}

impl RunStream {
    pub(super) fn new(service: &Service, actor: Actor, run: String, bookmark: Bookmark) -> Self {
        Self {
            feed: service.feeds.of(&run),
            progress: service.store.subscribe(Topic::Run(run.clone())),
            workspace: service.store.subscribe(Topic::Workspace(actor.workspace.id.clone())),
            reader: Reader { bookmark, passing: 0, ready: VecDeque::new() },
            service: service.clone(),
            actor,
            run,
            is_behind: true,
            place: 0,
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
            if self.is_behind || !self.follow(&feed.read()) {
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

    /// Takes what is new in the feed. False if stored entries may come before that.
    fn follow(&mut self, live: &Live) -> bool {
        let is_known = live.latest_place() <= self.place;
        if is_known {
            // What happened after an entry waits until that is stored and read. The run's first follows older ones.
            let next = self.reader.bookmark.entry;
            self.reader.take(live, if next == 0 { u32::MAX } else { next.max(live.draft.place) });
        }
        self.place = self.place.max(live.latest_place());
        is_known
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
            self.reader.take(&self.feed.read(), stored.seq);
            self.reader.bookmark = Bookmark { entry: stored.seq + 1, ..self.reader.bookmark };
            self.reader.push(RunEvent::Entry { seq: stored.seq, entry: raw_json(stored.body)? });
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

impl Reader {
    fn push(&mut self, event: RunEvent) {
        let is_in_draft = self.bookmark.draft >= self.bookmark.entry;
        let bookmark = if is_in_draft { self.bookmark } else { Bookmark::before_entry(self.bookmark.entry) };
        self.ready.push_back((bookmark, event));
    }

    /// Takes what happened while the thread had at most `last_place` entries, unless later entries have overtaken it.
    fn take(&mut self, live: &Live, last_place: u32) {
        let (places, had) = (self.bookmark.entry..=last_place, self.passing);
        for passing in live.recent.iter().filter(|passing| passing.number > had && passing.place <= last_place) {
            self.passing = passing.number;
            if places.contains(&passing.place) {
                self.push(passing.event.clone());
            }
        }

        let draft = &live.draft;
        if !places.contains(&draft.place) {
            return;
        }
        if self.bookmark.draft != draft.place {
            self.bookmark = Bookmark { draft: draft.place, ..Bookmark::before_entry(self.bookmark.entry) };
        }
        if let Some(delta) = unread(&draft.thinking, &mut self.bookmark.thinking) {
            self.push(RunEvent::Thinking { delta });
        }
        if let Some(delta) = unread(&draft.text, &mut self.bookmark.text) {
            self.push(RunEvent::Text { delta });
        }
    }
}

fn unread(text: &str, read: &mut u32) -> Option<String> {
    let rest = text.get(*read as usize..).filter(|rest| !rest.is_empty())?;
    *read = text.len() as u32;
    Some(rest.to_owned())
}
