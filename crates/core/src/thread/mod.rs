mod entry;

pub use entry::{Entry, EntryBody, Replacement};
