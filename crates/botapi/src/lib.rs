//! Telegram's Bot API: the client, and Markdown as messages that it accepts.
