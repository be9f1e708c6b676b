//! The order of a reader's events: the stored entries, with the feed woven in at its places.

use std::collections::VecDeque;

use serde_json::value::RawValue;

use super::feed::Live;
use super::{Bookmark, RunEvent};

pub(super) struct Reader {
    pub bookmark: Bookmark,
    pub ready: VecDeque<(Bookmark, RunEvent)>,
    /// The number of the last passing event that it has had.
    passing: u64,
    /// The latest place in the feed for which the store has been read.
    place: u32,
}

impl Reader {
    pub fn at(bookmark: Bookmark) -> Self {
        Self { bookmark, ready: VecDeque::new(), passing: 0, place: 0 }
    }

    /// Takes what is new in the feed. False if stored entries may come before that.
    pub fn follow(&mut self, live: &Live) -> bool {
        let is_known = live.latest_place() <= self.place;
        if is_known {
            // What happened after an entry waits until that is stored and read. The run's first follows older ones.
            let next = self.bookmark.entry;
            self.take(live, if next == 0 { u32::MAX } else { next.max(live.draft.place) });
        }
        self.place = self.place.max(live.latest_place());
        is_known
    }

    /// After all that happened before it.
    pub fn take_entry(&mut self, live: &Live, seq: u32, entry: Box<RawValue>) {
        self.take(live, seq);
        self.bookmark.entry = seq + 1;
        self.push(RunEvent::Entry { seq, entry });
    }

    pub fn push(&mut self, event: RunEvent) {
        let is_in_draft = self.bookmark.draft >= self.bookmark.entry;
        let bookmark = if is_in_draft { self.bookmark } else { Bookmark::before_entry(self.bookmark.entry) };
        self.ready.push_back((bookmark, event));
    }

    /// Takes what happened while the thread had at most `last_place` entries, unless later entries have overtaken it.
    pub fn take(&mut self, live: &Live, last_place: u32) {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runs::Feeds;

    #[test]
    fn a_tool_event_waits_for_the_entry_that_holds_its_call() {
        let (feed, mut reader) = (Feeds::default().of("run"), Reader::at(Bookmark::default()));
        // The prompt is stored. The reply is the second entry, and its call begins before it is committed.
        reader.take_entry(&feed.read(), 0, RawValue::NULL.to_owned());
        feed.write(|draft| (draft.place, draft.text) = (1, "Let me look".into()));
        feed.post(2, RunEvent::Tool { id: "call".into(), name: "read".into(), output: String::new() });

        assert!(!reader.follow(&feed.read()), "the store is read first, and has nothing new");
        assert!(reader.follow(&feed.read()));
        reader.take_entry(&feed.read(), 1, RawValue::NULL.to_owned());
        assert!(reader.follow(&feed.read()));

        let names: Vec<_> = reader.ready.iter().map(|(_, event)| event.name()).collect();
        assert_eq!(names, ["entry", "text", "entry", "tool"]);
    }
}
