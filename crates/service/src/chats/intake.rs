//! What a person's message does to their chat's thread. Repeating any of it after a crash is harmless.

use pier_core::{Answer, Delivery, Input, Question};
use pier_store::{Page, RunFilter, RunPhase, RunView, Seat, StateFilter};

use super::exchange::quote;
use super::letters::DISCARDED;
use super::{ChatCommand, Chats, Note};
use crate::runs::{Door, Setup};
use crate::{Actor, NewRun, OpenQuestion, Prompt, ServiceError};

/// A member's turn to speak in a chat.
pub struct Turn<'a> {
    pub seat: &'a Seat,
    pub by: &'a Actor,
    pub thread: &'a str,
    /// The arrivals that it is made of: one, or an album's.
    pub arrivals: &'a [String],
}

impl Turn<'_> {
    pub fn id(&self) -> &str {
        self.arrivals.first().map_or("", String::as_str)
    }
}

impl Chats<'_> {
    /// Answers a question that waits for text, or else steers the member's run, or else starts one.
    pub async fn say(self, turn: &Turn<'_>, text: String) -> Result<(), ServiceError> {
        self.say_with_context(turn, text.clone(), text).await
    }

    /// A question gets only the person's own `words`. The model gets `text`, which also has who spoke and to what.
    pub async fn say_with_context(self, turn: &Turn<'_>, words: String, text: String) -> Result<(), ServiceError> {
        let Some(run) = self.steerable(turn).await? else { return self.start(turn, text, Some(words), false).await };
        let open = self.0.runs().open_questions(turn.by, &run).await?;
        let takes_text = |open: &&OpenQuestion| match &open.question {
            Question::Input { .. } | Question::Editor { .. } => true,
            Question::Select { options, .. } => options.contains(&words),
            Question::Confirm { .. } => false,
        };
        match open.iter().find(takes_text) {
            Some(open) => self.0.runs().answer(turn.by, &run, &open.id, Some(Answer::Text(words))).await,
            None => self.steer(turn, run, text, Some(words)).await,
        }
    }

    /// Posts the reply to a turn. Only the first is kept.
    pub async fn reply(self, turn: &Turn<'_>, note: Note) -> Result<(), ServiceError> {
        let letter = note.letter(format!("reply:{}", turn.id()), turn.thread, None);
        Ok(self.0.store.post(&turn.by.workspace.id, letter).await?)
    }

    pub async fn command(self, turn: &Turn<'_>, command: ChatCommand, arguments: &str) -> Result<(), ServiceError> {
        let input = command.input(arguments);
        match command {
            ChatCommand::Stop => self.stop(turn, |_| true).await,
            ChatCommand::New => {
                self.discard(turn).await?;
                self.start(turn, input, None, true).await
            }
            ChatCommand::Compact => self.start(turn, input, None, true).await,
            ChatCommand::Status | ChatCommand::Help => match self.steerable(turn).await? {
                Some(run) => self.steer(turn, run, input, None).await,
                None => self.start(turn, input, None, false).await,
            },
        }
    }

    /// Stops the run whose turn it is in the thread, if its id `is_meant`. Those behind it go on.
    pub async fn stop(self, turn: &Turn<'_>, is_meant: impl Fn(&str) -> bool) -> Result<(), ServiceError> {
        match self.current_run(turn).await?.filter(|run| is_meant(&run.id)) {
            Some(run) if may_stop(turn.by, &run) => self.0.runs().cancel(turn.by, &run.id).await.map(drop),
            Some(_) => Err(ServiceError::forbidden("only the person who asked, or an admin, can stop that")),
            None => self.reply(turn, Note::Text("Nothing is running.".into())).await,
        }
    }

    /// The run whose turn it is in the thread.
    pub async fn current_run(self, turn: &Turn<'_>) -> Result<Option<RunView>, ServiceError> {
        Ok(self.unfinished(turn, u32::MAX).await?.pop())
    }

    async fn start(
        self,
        turn: &Turn<'_>,
        text: String,
        words: Option<String>,
        is_solo: bool,
    ) -> Result<(), ServiceError> {
        let run = NewRun {
            prompt: Prompt { text, words, ..Prompt::default() },
            thread: Some(turn.thread.to_owned()),
            request_id: Some(turn.id().to_owned()),
            ..NewRun::default()
        };
        self.0.runs().admit(turn.by, run, Door::Chat { is_solo }).await.map(drop)
    }

    async fn steer(
        self,
        turn: &Turn<'_>,
        run: String,
        text: String,
        words: Option<String>,
    ) -> Result<(), ServiceError> {
        let prompt = Prompt { text: text.clone(), words: words.clone(), ..Prompt::default() };
        let input = prompt.into_input(Delivery::Steer, &turn.by.workspace)?;
        if turn.seat.settle_by_steering(turn.arrivals.to_vec(), run, input).await? {
            return Ok(());
        }
        self.start(turn, text, words, false).await
    }

    /// Only the thread's newest run, so that a message never overtakes one that waits.
    async fn steerable(self, turn: &Turn<'_>) -> Result<Option<String>, ServiceError> {
        let takes_it = |run: &RunView| {
            run.state != RunPhase::Queued
                && run.request_id.as_deref() != Some(turn.id())
                && run.cancelled.is_none()
                && run.member.as_ref() == Some(&turn.by.member)
                && !Setup::of(&run.setup).is_solo
        };
        Ok(self.unfinished(turn, 1).await?.pop().filter(takes_it).map(|run| run.id))
    }

    /// Newest first, so that none is taken up in between.
    async fn discard(self, turn: &Turn<'_>) -> Result<(), ServiceError> {
        for run in self.unfinished(turn, u32::MAX).await? {
            if !may_stop(turn.by, &run) || run.request_id.as_deref() == Some(turn.id()) {
                continue;
            }
            if run.state == RunPhase::Queued {
                let reason = format!("{DISCARDED}{}", self.quote(turn, &run.id).await?);
                self.0.runs().cancel_because(turn.by, &run.id, &reason).await?;
            } else {
                self.0.runs().cancel(turn.by, &run.id).await?;
            }
        }
        Ok(())
    }

    async fn quote(self, turn: &Turn<'_>, run: &str) -> Result<String, ServiceError> {
        let stored = self.0.store.first_input(&turn.by.workspace.id, run).await?.unwrap_or_default();
        let input = serde_json::from_str::<Input>(&stored);
        Ok(input.map(|input| quote(&input.message, &turn.by.workspace)).unwrap_or_default())
    }

    /// Newest first.
    async fn unfinished(self, turn: &Turn<'_>, limit: u32) -> Result<Vec<RunView>, ServiceError> {
        let filter = RunFilter { member: None, thread: Some(turn.thread.to_owned()), state: Some(StateFilter::Active) };
        Ok(self.0.store.runs(&turn.by.workspace.id, filter, Page { before: None, limit }).await?)
    }
}

fn may_stop(by: &Actor, run: &RunView) -> bool {
    by.is_admin() || run.member.as_ref() == Some(&by.member)
}
