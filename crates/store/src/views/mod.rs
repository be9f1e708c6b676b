//! Reading runs and threads. Lists are paged by key, so a page costs the same wherever it is.

pub(crate) mod openings;
pub(crate) mod runs;
pub(crate) mod sayings;
pub(crate) mod threads;

/// A part of a list that has the newest first.
#[derive(Clone, Debug)]
pub struct Page {
    /// The last id of the page before.
    pub before: Option<String>,
    pub limit: u32,
}

impl Page {
    /// Ids are hexadecimal, so they all sort before `z`.
    pub(crate) fn bound(&self) -> &str {
        self.before.as_deref().unwrap_or("z")
    }
}
