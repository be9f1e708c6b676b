//! Deals with what has arrived, one thing at a time in each thread.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pier_botapi::{Message, Place, User};
use pier_service::ServiceError;
use pier_service::chats::{ChatCommand, Note, Turn};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::timeout;

use super::arrival::{Arrival, Kind};
use super::taps;
use crate::controls::draft_id;
use crate::incoming::{Incoming, Reader};
use crate::lanes::Lanes;
use crate::line::Line;
use crate::places::{thread_of, user_of};

/// An album is complete once nothing more of it has come for this long. Telegram does not say.
const ALBUM_GAP: Duration = Duration::from_millis(800);
const UNNAMED_TOPIC: &str = include_str!("../../prompts/unnamed_topic.md");

pub struct Intake {
    pub line: Arc<Line>,
    pub me: User,
    lanes: Lanes<Arrival>,
    /// Topics that Telegram has named by itself, and in which nothing has been said yet.
    unnamed: Mutex<HashSet<Place>>,
}

impl Intake {
    pub fn new(line: &Arc<Line>, me: User) -> Arc<Self> {
        Arc::new(Self { line: line.clone(), me, lanes: Lanes::new(), unnamed: Mutex::default() })
    }

    pub fn take(self: &Arc<Self>, arrival: Arrival) {
        let thread = thread_of(arrival.place);
        if let Some(queue) = self.lanes.push(&thread, arrival) {
            self.line.spawn(self.clone().work_through(thread, queue));
        }
    }

    async fn work_through(self: Arc<Self>, thread: String, mut queue: UnboundedReceiver<Arrival>) {
        let mut held = None;
        while let Some(first) = held.take().or_else(|| self.lanes.next(&thread, &mut queue)) {
            let mut batch = vec![first];
            while held.is_none() && batch[0].album().is_some() {
                match timeout(ALBUM_GAP, queue.recv()).await {
                    Ok(Some(next)) if next.album() == batch[0].album() => batch.push(next),
                    Ok(Some(next)) => held = Some(next),
                    _ => break,
                }
            }
            while self.settle(&thread, &batch).await.is_err() {
                self.line.recover().await;
            }
        }
    }

    /// Fails only if the store does. A refusal is told to the chat.
    async fn settle(&self, thread: &str, batch: &[Arrival]) -> Result<(), ServiceError> {
        let (line, arrivals) = (&self.line, Vec::from_iter(batch.iter().map(|arrival| arrival.id.clone())));
        let by = batch[0].actor(&*line.access().await?);
        if let Some(by) = by.filter(|_| batch.iter().any(|arrival| arrival.is_for(&self.me))) {
            let turn = Turn { seat: &line.seat, by: &by, thread, arrivals: &arrivals };
            match Box::pin(self.act(&turn, batch)).await {
                Err(error) if error.code == "storage_failed" => return Err(error),
                Err(error) => line.service.chats().reply(&turn, Note::Text(format!("Not done: {error}."))).await?,
                Ok(()) => {}
            }
        }
        Ok(line.seat.settle(arrivals).await?)
    }

    async fn act(&self, turn: &Turn<'_>, batch: &[Arrival]) -> Result<(), ServiceError> {
        let chats = self.line.service.chats();
        let message = match &batch[0].kind {
            Kind::Stop(draft) => return chats.stop(turn, |run| draft_id(run) == *draft).await,
            Kind::Tap(tap) => return taps::act(&self.line, turn, batch[0].place, tap).await,
            Kind::Message(message) => message,
        };
        if message.forum_topic_created.as_ref().is_some_and(|topic| topic["is_name_implicit"] == true) {
            self.unnamed.lock().insert(message.place());
        }
        let Some(typed) = self.command(message) else {
            return self.pass_on(turn, batch.iter().filter_map(Arrival::message).cloned().collect()).await;
        };
        let (name, arguments) = typed[1..].split_once(' ').unwrap_or((&typed[1..], ""));
        let name = if name == "start" { ChatCommand::Help.name() } else { name };
        match ChatCommand::ALL.into_iter().find(|command| command.name().eq_ignore_ascii_case(name)) {
            Some(command) => chats.command(turn, command, arguments).await,
            // It runs if an extension has it, and is otherwise read by the model.
            None if message.replied().is_none() || user_of(message.place()).is_none() => chats.say(turn, typed).await,
            None => self.pass_on(turn, vec![Message { text: Some(typed), ..(**message).clone() }]).await,
        }
    }

    /// The text as `/name arguments`, without the bot's name. What someone else wrote is never a command.
    fn command(&self, message: &Message) -> Option<String> {
        let text = message.text.as_ref().filter(|text| text.starts_with('/') && message.forward_origin.is_none())?;
        let (word, arguments) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let word = word.split_once('@').filter(|(_, bot)| self.is_me(bot)).map_or(word, |(word, _)| word);
        Some(format!("{word} {arguments}").trim_end().to_owned())
    }

    fn is_me(&self, name: &str) -> bool {
        self.me.username.as_ref().is_some_and(|me| me.eq_ignore_ascii_case(name))
    }

    /// Without the bot's name before or after it, by which a group addresses the bot.
    fn without_mention<'a>(&self, text: &'a str) -> &'a str {
        let is_mention = |word: &str| word.strip_prefix('@').is_some_and(|name| self.is_me(name));
        let after = text.split_once(char::is_whitespace).filter(|(word, _)| is_mention(word)).map(|(_, rest)| rest);
        let before = text.rsplit_once(char::is_whitespace).filter(|(_, word)| is_mention(word)).map(|(rest, _)| rest);
        after.or(before).unwrap_or(text)
    }

    async fn pass_on(&self, turn: &Turn<'_>, messages: Vec<Message>) -> Result<(), ServiceError> {
        let (line, workspace, place) = (&self.line, &turn.by.workspace, messages[0].place());
        let env = &line.service.config.env;
        let deepgram_key = env.get("DEEPGRAM_API_KEY").filter(|_| workspace.is_default()).map(Into::into);
        let reader = Reader::new(line.bot.clone(), env.clone(), deepgram_key, workspace.folder.clone());
        let reader = reader.following_links(workspace.is_default());
        let Some(Incoming { mut text, transcripts }) = reader.read(&messages).await else { return Ok(()) };

        let words = match &messages[0].text {
            Some(typed) => self.without_mention(typed).to_owned(),
            None if transcripts.is_empty() => text.clone(),
            None => transcripts.join("\n\n"),
        };
        if !transcripts.is_empty() {
            let heard = Note::Text(format!("Heard: {}", transcripts.join("\n\n")));
            let letter = heard.letter(format!("transcript:{}", turn.id()), turn.thread, None);
            line.service.config.store.post(&workspace.id, letter).await?;
        }
        if let Some(member) = workspace.member(&turn.by.member).filter(|_| user_of(place).is_none()) {
            text = format!("[{}] {text}", member.name);
        }
        if self.unnamed.lock().remove(&place) && line.options.names_topics {
            text = format!("{text}\n\n{}", UNNAMED_TOPIC.trim());
        }
        line.service.chats().say_with_context(turn, words, text).await
    }
}
