//! An index of a repository's symbols and text, and the read-only tools over it.
//!
//! A source yields files, which are parsed in parallel and written to one memory-mapped snapshot. No file is ever
//! extracted, so a query has no path to follow. Everything here blocks.

mod build;
mod error;
mod format;
mod index;
mod limits;
mod link;
mod path;
mod progress;
mod query;
mod snapshot;
mod source;
mod syntax;
mod tools;
mod trigrams;
mod words;
mod writer;

pub use error::{CallError, IndexError};
pub use index::{Index, Revision};
pub use limits::{MAX_ARCHIVE_BYTES, MAX_RESULT_BYTES, MAX_TARGETS, REFRESH_AFTER};
pub use progress::Progress;
pub use snapshot::{Snapshot, Summary};
pub use tools::{Call, SKILL, SKILL_DESCRIPTION, SKILL_NAME, Target, ToolSpec, tools};
