//! The Telegram channel.

pub mod incoming;
pub mod send_file;
