//! Runs Codex and checks on a repository, in isolated phases.
