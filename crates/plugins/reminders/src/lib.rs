//! The `remind` tool.
