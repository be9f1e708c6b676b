//! Read-only tools over an index of a workspace's repositories.
