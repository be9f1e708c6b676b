//! Where a repository's files come from.

pub mod folder;
pub mod git;
pub mod tarball;
