//! All that is particular to SQLite.

mod driver;
mod inspect;
mod open;
mod writer;

pub(crate) use inspect::{copy, inspect};
pub(crate) use open::FILE_NAME;
pub(super) use writer::Writer;
