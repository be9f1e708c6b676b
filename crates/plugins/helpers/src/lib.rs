//! The `helper` tool, which hands a task to a child run.
