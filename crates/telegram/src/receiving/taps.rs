//! What a tap on a button does. The service decides who may answer a question or decide on an action.

use pier_botapi::{Button, Place, Tap};
use pier_core::{Answer, Question};
use pier_service::actions::Action;
use pier_service::chats::{Note, Turn};
use pier_service::{ErrorKind, ServiceError};

use crate::controls::Control;
use crate::incoming;
use crate::line::Line;

pub async fn act(line: &Line, turn: &Turn<'_>, place: Place, tap: &Tap) -> Result<(), ServiceError> {
    let (Some(message), Some(data)) = (&tap.message, &tap.data) else { return Ok(()) };
    let done = match Control::of(data) {
        Some(control) => operate(line, turn, control).await,
        None => line.service.chats().say(turn, incoming::tapped(tap)).await,
    };
    let refusal = match done {
        Err(error) if error.code == "storage_failed" => return Err(error),
        done => done.err(),
    };
    line.try_call(place.chat, line.bot.answer_tap(&tap.id, refusal.as_ref().map(|error| error.message.as_str()))).await;
    let keyboard = match (refusal, Control::of(data)) {
        (None, None) => {
            line.try_call(place.chat, line.bot.mark_tapped(message, data)).await;
            return Ok(());
        }
        // Its message becomes the run's last word.
        (None, Some(Control::Stop(_))) => return Ok(()),
        (None, Some(_)) => {
            let label = format!("✓ {}", message.button_label(data).unwrap_or_default());
            vec![vec![Button { label, action: pier_botapi::Action::Disabled, style: None }]]
        }
        (Some(error), _) if is_closed(&error) => Vec::new(),
        (Some(_), _) => return Ok(()),
    };
    line.try_call(place.chat, line.bot.set_keyboard(place.chat, message.message_id, &keyboard)).await;
    Ok(())
}

async fn operate(line: &Line, turn: &Turn<'_>, control: Control) -> Result<(), ServiceError> {
    let (actions, by) = (line.service.actions(), turn.by);
    let (id, decided) = match &control {
        Control::Stop(meant) => return line.service.chats().stop(turn, |run| run == meant).await,
        Control::Choose(id, option) => return answer(line, turn, id, Some(*option)).await,
        Control::Dismiss(id) => return answer(line, turn, id, None).await,
        // An action never changes, so its hash is that of what the chat was shown.
        Control::Approve(id) => (id, actions.approve(by, id, &action(line, turn, id).await?.hash).await),
        Control::Reject(id) => (id, actions.reject(by, &action(line, turn, id).await?.id).await),
        Control::Reconcile(id) => (id, actions.reconcile(by, &action(line, turn, id).await?.id).await),
    };
    // A tap that is repeated after a crash finds the action decided, and its outcome perhaps untold.
    if decided.as_ref().err().is_none_or(|error| error.code == "approval_consumed") {
        let state = action(line, turn, id).await?.state;
        let occasion = if matches!(control, Control::Reconcile(_)) { turn.id() } else { id };
        let letter = Note::Action(id.clone()).letter(format!("action:{occasion}:{state:?}"), turn.thread, None);
        line.service.config.store.post(&line.workspace, letter).await?;
    }
    decided.map(drop)
}

async fn action(line: &Line, turn: &Turn<'_>, id: &str) -> Result<Action, ServiceError> {
    match line.service.actions().get(turn.by, id).await {
        Ok(action) if action.thread == turn.thread => Ok(action),
        Err(error) if error.kind != ErrorKind::NotFound => Err(error),
        _ => Err(ServiceError::forbidden("only the member who asked for an action may decide on it")),
    }
}

async fn answer(line: &Line, turn: &Turn<'_>, id: &str, option: Option<usize>) -> Result<(), ServiceError> {
    let closed = || ServiceError::new(ErrorKind::Conflict, "question_closed", "the question is no longer open");
    let run = line.service.chats().current_run(turn).await?.ok_or_else(closed)?;
    if run.member.as_ref() != Some(&turn.by.member) {
        return Err(ServiceError::forbidden("only the person who asked can answer this"));
    }
    let open = line.service.runs().get(turn.by, &run.id).await?.questions.into_iter().find(|open| open.id == id);
    let answer = match (open.ok_or_else(closed)?.question, option) {
        (_, None) => None,
        (Question::Select { options, .. }, Some(at)) => Some(Answer::Text(options.get(at).ok_or_else(closed)?.clone())),
        (_, Some(at)) => Some(Answer::Confirmed(at == 0)),
    };
    line.service.runs().answer(turn.by, &run.id, id, answer).await
}

/// Whether the buttons can never work again, for anyone.
fn is_closed(error: &ServiceError) -> bool {
    matches!(&*error.code, "question_closed" | "approval_expired" | "approval_stale")
}
