//! The GitHub App connection, and issue drafts.
