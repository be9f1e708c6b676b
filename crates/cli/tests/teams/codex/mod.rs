//! Codex, end to end.
