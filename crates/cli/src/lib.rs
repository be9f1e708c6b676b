//! The pier command.
