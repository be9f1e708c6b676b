//! What people send, as text for the model. Pier's own remarks stand in square brackets.

mod deepgram;
mod describe;
mod inbox;

use std::path::PathBuf;
use std::sync::Arc;

use pier_botapi::{Bot, LARGEST_DOWNLOAD, Message};
use pier_config::Env;

use self::deepgram::Deepgram;
pub use self::describe::tapped;
use self::describe::{File, Kind};
use self::inbox::Inbox;

#[derive(Debug, Default, PartialEq)]
pub struct Incoming {
    pub text: String,
    /// What was heard in each recording, to be shown to the sender.
    pub transcripts: Vec<String>,
}

pub struct Reader {
    bot: Bot,
    inbox: Inbox,
    deepgram: Option<Deepgram>,
}

impl Reader {
    pub fn new(bot: Bot, env: Arc<Env>, deepgram_key: Option<String>, workdir: PathBuf) -> Self {
        let deepgram = deepgram_key.map(|key| Deepgram::new(env, key));
        Self { bot, inbox: Inbox { workdir, follows_links: false }, deepgram }
    }

    /// Whether the inbox may be a symbolic link. A tenant's must not: it could lead out of the tenant's folder.
    pub fn following_links(mut self, follows: bool) -> Self {
        self.inbox.follows_links = follows;
        self
    }

    /// Reads one message or an album. `None` if nobody said anything, as when a member joins.
    ///
    /// What fails is told to the model. Reading a message again replaces its files.
    pub async fn read(&self, messages: &[Message]) -> Option<Incoming> {
        let mut transcripts = Vec::new();
        let mut sections = Vec::new();
        for message in messages {
            let mut lines = describe::content(message);
            if let Some(file) = File::of(message) {
                lines.push(self.fetch(message, &file, &mut transcripts).await);
            }
            if !lines.is_empty() {
                sections.push(describe::attributed(message, lines.join("\n")));
            }
        }
        if sections.is_empty() {
            return None;
        }
        sections.extend(messages.iter().find_map(describe::reply));
        Some(Incoming { text: sections.join("\n\n"), transcripts })
    }

    async fn fetch(&self, message: &Message, file: &File<'_>, transcripts: &mut Vec<String>) -> String {
        let title = file.title();
        if file.kind == Kind::Sticker {
            return format!("[{title}]");
        }
        if file.attachment.file_size > Some(LARGEST_DOWNLOAD) {
            return format!("[{title}, not received: bots can download only {} MB]", LARGEST_DOWNLOAD >> 20);
        }
        let bytes = match self.download(&file.attachment.file_id).await {
            Ok(bytes) => bytes,
            Err(error) => return format!("[{title}, not received: {error}]"),
        };
        let transcript = match (&self.deepgram, file.kind.is_recording()) {
            (_, false) => None,
            (None, true) => Some(Err("DEEPGRAM_API_KEY is not set".to_owned())),
            (Some(deepgram), true) => Some(deepgram.transcribe(bytes.clone(), file.media_type()).await),
        };
        let mut facts = vec![title];
        // Speech has served its purpose once it is text, but an audio file may be wanted for itself.
        if file.kind == Kind::Audio || !matches!(transcript, Some(Ok(_))) {
            facts.push(match self.inbox.save(message, file, bytes).await {
                Ok(path) => format!("saved at {}", path.display()),
                Err(error) => format!("not saved in the inbox folder: {error}"),
            });
        }
        match transcript {
            None => format!("[{}]", facts.join(", ")),
            Some(Err(reason)) => format!("[{}, not transcribed: {reason}]", facts.join(", ")),
            Some(Ok(transcript)) => {
                let text = format!("[{}, transcribed:]\n{transcript}", facts.join(", "));
                transcripts.push(transcript);
                text
            }
        }
    }

    /// A download is safe to repeat, so a broken one gets two more tries.
    async fn download(&self, file_id: &str) -> Result<Vec<u8>, pier_botapi::Error> {
        use pier_botapi::Error::{NotSent, RateLimited, Unknown};
        for pause in [100, 1000].map(std::time::Duration::from_millis) {
            match self.bot.download(file_id).await {
                Err(NotSent(_) | Unknown(_)) => tokio::time::sleep(pause).await,
                Err(RateLimited { retry_after }) if retry_after.as_secs() <= 30 => {
                    tokio::time::sleep(retry_after).await
                }
                outcome => return outcome,
            }
        }
        self.bot.download(file_id).await
    }
}
