//! The child process that runs JavaScript plugins.
