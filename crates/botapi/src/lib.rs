//! Telegram's Bot API: the client, and Markdown as messages that it accepts.

mod bot;
mod button;
mod document;
mod error;
mod files;
mod message;
mod methods;
mod rich;
mod update;

pub use bot::{Bot, DEFAULT_API_ROOT, check_token};
pub use button::{Action, Button, OWN_DATA};
pub use document::{Document, Format, Part, shorten_draft};
pub use error::{Error, SetupError};
pub use files::{LARGEST_DOWNLOAD, LARGEST_UPLOAD, Upload, fits_a_photo};
pub use frankenstein::types::{Chat, ChatType, MessageGenerationStopped, MessageOrigin, User};
pub use message::{Attachment, Message, Place};
pub use update::{Event, Tap, Update};

/// Tells a model what [`Document::markdown`] understands.
pub const FORMAT_GUIDE: &str = include_str!("format-guide.md");
