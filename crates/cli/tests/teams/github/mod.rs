//! The GitHub connection, members' accounts and issue drafts.

#[allow(dead_code, reason = "each built-in uses a part")]
mod stand_in;

pub use stand_in::{GithubStandIn, REPO, REPO_ID};
