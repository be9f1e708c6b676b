//! All that is particular to SQLite.

mod driver;
mod open;
mod writer;

pub(super) use writer::Writer;
