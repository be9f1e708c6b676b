//! The core tools: read, write, edit and bash.
