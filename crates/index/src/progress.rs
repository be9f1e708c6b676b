use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Instant;

use crate::IndexError;
use crate::limits::MAX_BUILD_TIME;

/// How far a build has come, for another thread to watch.
#[derive(Debug, Default)]
pub struct Progress {
    pub(crate) files: AtomicU64,
    pub(crate) bytes: AtomicU64,
    cancelled: AtomicBool,
}

impl Progress {
    /// The files indexed so far.
    pub fn files(&self) -> u64 {
        self.files.load(Relaxed)
    }

    /// The bytes of a `.tar.gz` read so far.
    pub fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    /// Ends the build soon, with [`IndexError::Cancelled`].
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }
}

/// Tells each step of a build whether to go on.
#[derive(Clone, Copy)]
pub struct Watch<'a> {
    pub progress: &'a Progress,
    deadline: Instant,
}

impl<'a> Watch<'a> {
    pub fn start(progress: &'a Progress) -> Self {
        progress.files.store(0, Relaxed);
        progress.bytes.store(0, Relaxed);
        Self { progress, deadline: Instant::now() + MAX_BUILD_TIME }
    }

    pub fn check(self) -> Result<(), IndexError> {
        if self.progress.cancelled.load(Relaxed) {
            return Err(IndexError::Cancelled);
        }
        if Instant::now() > self.deadline { Err(IndexError::TimedOut) } else { Ok(()) }
    }
}
