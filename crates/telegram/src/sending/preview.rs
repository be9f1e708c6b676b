//! Shows a run while it lasts: as a draft, or else as a message that is edited. It also posts the run's questions.
//!
//! A reply's text streams only from the process that executes the run. From another, each reply comes whole.

use std::sync::Arc;
use std::time::Duration;

use pier_botapi::{Document, Error, Format, Place, shorten_draft};
use pier_config::Secrets;
use pier_core::{Entry, EntryBody};
use pier_service::chats::{Note, shown_entry};
use pier_service::{Actor, Bookmark, ErrorKind, RunEvent, RunStream, ServiceError};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep_until};

use super::letter::Progress;
use crate::controls::{Control, draft_id};
use crate::line::Line;
use crate::places::{thread_of, user_of};

const PACE: Duration = Duration::from_secs(1);
/// A group takes 20 messages a minute, edits included.
const GROUP_PACE: Duration = Duration::from_secs(4);
/// A draft lasts 30 seconds, and "typing" five.
const DRAFT_REFRESH: Duration = Duration::from_secs(20);
const TYPING_REFRESH: Duration = Duration::from_millis(4_500);
/// For the events that have come already.
const FIRST_LOOK: Duration = Duration::from_millis(20);
/// How long streamed text is left to gather, so that a fast model does not wake the preview for each token.
const GATHERING: Duration = Duration::from_millis(50);

pub struct Preview {
    pub run: String,
    line: Arc<Line>,
    place: Place,
    secrets: Secrets,
    /// `None` once there is nothing more to show.
    stream: Option<RunStream>,
    is_draft: bool,
    format: Format,
    /// The reply so far, or the end of a long one.
    text: String,
    /// Whether the text is a whole reply, which the next replaces.
    is_whole: bool,
    /// The tools that the last reply called.
    tools: Vec<String>,
    /// The id and text of an answer that is posted if the run goes on after it.
    answer: Option<(String, String)>,
    is_asking: bool,
    has_changed: bool,
    next_read: Option<Instant>,
    next_change: Instant,
    next_refresh: Instant,
    next_typing: Instant,
}

impl Preview {
    pub async fn start(line: &Arc<Line>, place: Place, run: &str) -> Result<Self, ServiceError> {
        let access = line.access().await?;
        let member = line.service.config.store.run(&line.workspace, run).await?.and_then(|run| run.member);
        let stream = match member.and_then(|member| Actor::of_member(access.workspace.clone(), &member)) {
            Some(actor) if access.allows(place) => {
                Some(line.service.runs().stream(actor, run.to_owned(), Bookmark::default()).await?)
            }
            _ => None,
        };
        let (is_draft, soon) =
            (line.options.format == Format::Rich && user_of(place).is_some(), Instant::now() + FIRST_LOOK);
        Ok(Self {
            run: run.to_owned(),
            line: line.clone(),
            place,
            secrets: access.workspace.engine.secrets.clone(),
            stream,
            is_draft,
            format: if is_draft { Format::Rich } else { Format::Html },
            text: String::new(),
            is_whole: false,
            tools: Vec::new(),
            answer: None,
            is_asking: false,
            has_changed: true,
            next_read: None,
            next_change: soon,
            next_refresh: soon,
            next_typing: soon,
        })
    }

    /// A message has taken its place in the chat.
    pub fn forget_shown(&mut self) {
        self.has_changed = true;
    }

    /// Returns at the next nudge. `message` is the one that is being edited.
    pub async fn follow(
        &mut self,
        mut message: Option<i32>,
        nudges: &mut UnboundedReceiver<()>,
    ) -> Result<(), ServiceError> {
        loop {
            let due = self.due();
            let Some(stream) = &mut self.stream else {
                nudges.recv().await;
                return Ok(());
            };
            tokio::select! {
                biased;
                _ = nudges.recv() => return Ok(()),
                () = sleep_until(due), if !self.is_asking => self.show(&mut message).await?,
                () = sleep_until(self.next_read.unwrap_or(due)), if self.next_read.is_some() => self.next_read = None,
                event = stream.next(), if self.next_read.is_none() => match event {
                    Ok(Some((_, event))) => self.hear(event).await?,
                    Err(error) if error.kind != ErrorKind::NotFound => return Err(error),
                    _ => self.stream = None,
                },
            }
        }
    }

    fn due(&self) -> Instant {
        let update = if self.has_changed { self.next_change } else { self.next_refresh };
        self.line.silences.end(self.place.chat).unwrap_or(update.min(self.next_typing))
    }

    async fn hear(&mut self, event: RunEvent) -> Result<(), ServiceError> {
        match event {
            RunEvent::Text { delta } => {
                if std::mem::take(&mut self.is_whole) {
                    self.text.clear();
                    self.tools.clear();
                }
                self.text.push_str(&delta);
                (self.has_changed, self.next_read) = (true, Some(Instant::now() + GATHERING));
            }
            RunEvent::Entry { seq, entry } => {
                if let Ok(entry) = serde_json::from_str(entry.get()) {
                    self.read(seq, &entry).await?;
                }
            }
            RunEvent::Questions { questions } => {
                self.is_asking = !questions.is_empty();
                self.post_answer().await?;
                for open in questions {
                    self.post(format!("question:{}", open.id), Note::Question(open.id)).await?;
                }
            }
            RunEvent::End(_) => self.stream = None,
            _ => {}
        }
        Ok(())
    }

    async fn read(&mut self, seq: u32, entry: &Entry) -> Result<(), ServiceError> {
        if !matches!(entry.body, EntryBody::Message { .. } | EntryBody::CustomMessage { .. }) {
            return Ok(());
        }
        self.post_answer().await?;
        self.answer = shown_entry(&self.run, seq, entry);
        if let EntryBody::Message { message } = &entry.body
            && let Some(reply) = message.as_assistant()
        {
            self.tools = reply.tool_calls().map(|call| call.name.clone()).collect();
            self.tools.dedup();
            (self.text, self.is_whole, self.has_changed) = (reply.text(), true, true);
        }
        Ok(())
    }

    async fn post_answer(&mut self) -> Result<(), ServiceError> {
        let Some((id, text)) = self.answer.take() else { return Ok(()) };
        if self.is_whole {
            self.text.clear();
        }
        self.post(id, Note::Markdown(text)).await
    }

    async fn post(&mut self, id: String, note: Note) -> Result<(), ServiceError> {
        Ok(self.line.seat.post_during_run(note.letter(id, &thread_of(self.place), Some(&self.run))).await?)
    }

    async fn show(&mut self, message: &mut Option<i32>) -> Result<(), ServiceError> {
        let (line, place, now) = (self.line.clone(), self.place, Instant::now());
        if now >= self.next_typing {
            self.next_typing = now + TYPING_REFRESH;
            if !line.access().await?.allows(place) {
                self.stream = None;
                return Ok(());
            }
            line.try_call(place.chat, line.bot.typing(place)).await;
        }
        if now < if self.has_changed { self.next_change } else { self.next_refresh } {
            return Ok(());
        }
        self.next_refresh = now + DRAFT_REFRESH;
        let is_blank = self.text.trim().is_empty() && self.tools.is_empty();
        // A draft is shown even while it is blank, for its stop button.
        if !(std::mem::take(&mut self.has_changed) && !is_blank || self.is_draft) {
            return Ok(());
        }

        let before = *message;
        let shown = line.silences.call(place.chat, self.render(message)).await;
        if let Some(id) = message.filter(|_| before.is_none()) {
            Progress::previewed_in(id).save(&line, &self.run).await?;
        }
        self.next_change = Instant::now() + if user_of(place).is_some() { PACE } else { GROUP_PACE };
        match shown {
            Err(Error::Refused { .. }) if self.is_draft => (self.is_draft, self.format) = (false, Format::Html),
            Err(error) if error.blames_content() && self.format == Format::Html => self.format = Format::Plain,
            Err(Error::RateLimited { .. } | Error::NotSent(_)) => {}
            _ => return Ok(()),
        }
        self.has_changed = true;
        Ok(())
    }

    async fn render(&mut self, message: &mut Option<i32>) -> Result<(), Error> {
        // Half a secret would not be recognised after the cut.
        if let Some(end) = shorten_draft(&self.secrets.redact(&self.text)) {
            self.text = end;
        }
        let mut document = Document::default().markdown(&self.secrets.redact(&self.text));
        if !self.tools.is_empty() {
            document = document.text(&format!("Running {}…", self.tools.join(", ")));
        }
        let (mut part, bot, place) = (document.tail(self.format), &self.line.bot, self.place);
        if self.is_draft {
            return bot.draft(place, draft_id(&self.run), &part).await;
        }
        part.keyboard.push(vec![Control::Stop(self.run.clone()).button("Stop")]);
        match *message {
            Some(id) => bot.edit(place.chat, id, &part).await,
            None => bot.send(place, &part, None).await.map(|id| *message = Some(id)),
        }
    }
}
