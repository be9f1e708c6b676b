//! Read-only tools over an index of a workspace's repositories.

pub mod mcp;
