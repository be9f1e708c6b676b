//! Goes through a folder in the order of its names, past what git ignores and what is private.

use ignore::{DirEntry, WalkBuilder};

use super::Place;
use crate::error::ToolError;

impl Place<'_> {
    /// Hidden files count, and symbolic links are not followed.
    pub(super) fn walker(&self) -> WalkBuilder {
        let screen = self.files.screen(&self.target);
        let mut builder = WalkBuilder::new(self.target.real());
        builder.hidden(false).sort_by_file_name(Ord::cmp);
        builder.filter_entry(move |entry| entry.metadata().is_ok_and(|found| screen.admits(entry.path(), &found)));
        builder
    }

    /// What lies below the folder. Whatever cannot be read is passed over.
    pub(super) fn entries(&self, walker: &WalkBuilder) -> impl Iterator<Item = Result<DirEntry, ToolError>> {
        let entries = walker.build().flatten().filter(|entry| entry.depth() > 0);
        entries.map(|entry| if self.cancel.is_cancelled() { Err(ToolError::Aborted) } else { Ok(entry) })
    }

    pub(super) fn name_of(&self, entry: &DirEntry) -> String {
        entry.path().strip_prefix(self.target.real()).unwrap_or(entry.path()).to_string_lossy().into_owned()
    }
}
