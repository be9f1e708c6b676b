//! All that is particular to SQLite. The rest of the crate sees transactions, statements and rows.

mod open;
mod tx;
mod writer;

pub(crate) use tx::{Row, Tx};
pub(crate) use writer::Database;

/// What a commit must survive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Durability {
    /// The death of the process. It reaches the disk with the next synced commit.
    Written,
    /// A loss of power, as must a commit that acknowledges input or precedes an unrepeatable effect.
    Synced,
}
