//! Admitting runs, and handing them out in order.
//!
//! A command line's run stays with its process, which claims it by name. A run of the service has a member and
//! goes to any worker, once it is `due`: the first unfinished run of its thread, and in nobody's hands.
//!
//! Whatever adds a run to a thread or ends one locks the thread's row, so exactly one of them makes the next run due.

pub(crate) mod admission;
pub(crate) mod children;
pub(crate) mod claims;
pub(crate) mod orders;
pub(crate) mod recovery;
pub(crate) mod turns;
pub(crate) mod waiting;
