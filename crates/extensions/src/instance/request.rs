//! The hooks that shape what the model reads.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use pier_core::{ModelInput, Prompt};
use pier_model::{CustomMessage, Message};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::input::Prompted;
use crate::guest::CallError;
use crate::history::{self, Piece};
use crate::thread::Thread;

pub async fn before_run(thread: &Thread, trigger: &Message, prompt: &mut Prompt) -> Vec<CustomMessage> {
    let messages = before_agent_start(thread, trigger, prompt).await;
    thread.prompt_is_forced.store(prompt.force_system_prompt.is_some(), Ordering::Relaxed);
    messages
}

async fn before_agent_start(thread: &Thread, trigger: &Message, prompt: &mut Prompt) -> Vec<CustomMessage> {
    #[derive(Default, Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Changes {
        messages: Vec<CustomMessage>,
        system_prompt_options: Option<Prompt>,
    }

    thread.begin_run().await;
    if !thread.handles("before_agent_start") {
        return Vec::new();
    }
    let mut event = match trigger {
        Message::User(user) => {
            let Prompted { text, images } = Prompted::of(&user.content);
            let mut event = json!({ "messageType": "user", "prompt": text });
            if !images.is_empty() {
                event["images"] = json!(images);
            }
            event
        }
        message => json!({ "messageType": "custom", "message": message }),
    };
    event["systemPromptOptions"] = json!(prompt);
    let changes: Changes = thread.attempt("before_agent_start", event).await.unwrap_or_default();
    let chooses_tools =
        changes.system_prompt_options.as_ref().is_some_and(|edited| edited.selected_tools != prompt.selected_tools);
    if (chooses_tools || !changes.messages.is_empty())
        && !thread.may_change("before_agent_start", "changing anything but the system prompt")
    {
        return Vec::new();
    }
    if let Some(edited) = changes.system_prompt_options {
        *prompt = edited;
    }
    changes.messages
}

/// Renders the service plugins' sections. The others cross the pipe only if one of them is wrapped.
pub async fn edit_sections(thread: &Thread, sections: &Map<String, Value>, edits: &mut Map<String, Value>) {
    let wraps = thread.handles("wrap_sections");
    let event = if wraps { "wrap_sections" } else { "render_sections" };
    if !thread.handles(event) {
        return;
    }
    let so_far = wraps.then(|| sections.clone().into_iter().chain(edits.clone()).collect::<Map<_, _>>());
    match thread.ask::<Map<String, Value>>("sections", so_far).await {
        Ok(texts) => edits.extend(texts),
        Err(error) => thread.report(event, &error),
    }
}

/// Fires `context` and `context_with_system` in one round trip.
pub async fn before_request(thread: &Thread, input: &mut ModelInput) {
    let with_system = thread.handles("context_with_system");
    let event = if thread.handles("context") { "context" } else { "context_with_system" };
    if thread.handles(event)
        && let Err(error) = edit_context(thread, input, with_system).await
    {
        thread.report(event, &error);
    }
}

async fn edit_context(thread: &Thread, input: &mut ModelInput, with_system: bool) -> Result<(), CallError> {
    #[derive(Serialize)]
    struct Event {
        messages: Vec<Piece>,
    }

    let sent = match with_system {
        true => history::with_system_message(&input.system, &input.tools, &input.messages),
        false => input.messages.to_vec(),
    };
    let seat = thread.seat().await?;
    let call = seat.hook_history.update(sent.clone(), |messages| seat.fire("context", Event { messages }))?;
    let Some(changes) = thread.finish(&seat, call).await? else { return Ok(()) };

    input.messages = history::apply(&sent, changes)?.into();
    // As in Pi, a forced prompt stands whatever the handlers do to system messages.
    let forced = thread.prompt_is_forced.load(Ordering::Relaxed).then(|| input.system.clone());
    if with_system {
        input.system.clear();
        input.tools.clear();
    }
    fold_system_messages(input);
    if let Some(forced) = forced {
        input.system = forced;
    }
    Ok(())
}

/// Takes the system messages out of the list, and replays them onto the prompt and the tools.
fn fold_system_messages(input: &mut ModelInput) {
    let mut texts = vec![std::mem::take(&mut input.system)];
    let mut sections = Map::new();
    let is_system = |message: &mut Arc<Message>| matches!(**message, Message::System(_));
    for message in Arc::make_mut(&mut input.messages).extract_if(.., is_system) {
        let Message::System(change) = &*message else { continue };
        texts.push(change.content.text());
        sections.extend(Map::clone(&change.sections));
        input.tools.retain(|tool| !change.tools_removed.iter().any(|removed| removed.name == tool.name));
        for tool in &change.tools_added {
            input.tools.retain(|known| known.name != tool.name);
            input.tools.push(tool.clone());
        }
    }
    let texts = texts.iter().map(String::as_str).chain(sections.values().filter_map(Value::as_str));
    input.system = texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n");
}
