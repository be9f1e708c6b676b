//! Review Bot through the real binary, with the real Codex and `ocr` under bubblewrap, and real git repositories.

mod bot;
mod crashes;
mod fixes;
mod limits;
mod reviews;
mod script;
mod settings;
mod tags;
mod webhooks;
