//! The commands of every chat. Those that need the thread run in its session, on whichever worker has it.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use pier_core::{Command, ContextUsage, Control, Host, Instance, Plugin, PluginError, SessionChange};
use pier_store::ChatName;
use serde_json::Value;

use super::{Note, clip};
use crate::builtins::{caller, run_id};
use crate::{PluginHealth, PluginState, Service, ServiceError, WeakService};

/// Their names in a session start with this, so that they take no name from an extension.
const PREFIX: &str = "chat.";
const IN_SESSION: [ChatCommand; 4] = [ChatCommand::New, ChatCommand::Compact, ChatCommand::Status, ChatCommand::Help];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChatCommand {
    New,
    Stop,
    Compact,
    Status,
    Help,
}

impl ChatCommand {
    pub const ALL: [Self; 5] = [Self::New, Self::Stop, Self::Compact, Self::Status, Self::Help];

    pub fn name(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Stop => "stop",
            Self::Compact => "compact",
            Self::Status => "status",
            Self::Help => "help",
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::New => "Start a fresh conversation",
            Self::Stop => "Stop the current answer",
            Self::Compact => "Summarise older messages to free up context",
            Self::Status => "Show the model, context, cost and plugins",
            Self::Help => "List the commands",
        }
    }

    pub(super) fn input(self, arguments: &str) -> String {
        format!("/{PREFIX}{} {arguments}", self.name())
    }

    pub(super) fn as_typed(input: &str) -> String {
        input.strip_prefix(&format!("/{PREFIX}")).map_or_else(|| input.to_owned(), |rest| format!("/{rest}"))
    }
}

pub(super) struct CommandsPlugin(pub WeakService);

struct ThreadCommands {
    service: WeakService,
    host: Arc<dyn Host>,
}

#[async_trait]
impl Plugin for CommandsPlugin {
    async fn attach(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError> {
        Ok(Arc::new(ThreadCommands { service: self.0.clone(), host }))
    }
}

#[async_trait]
impl Instance for ThreadCommands {
    fn commands(&self) -> Vec<Command> {
        let declare = |command: ChatCommand| Command {
            name: format!("{PREFIX}{}", command.name()),
            description: Some(command.description().into()),
            source: "extension".into(),
            source_info: Value::Object(serde_json::Map::new()),
        };
        IN_SESSION.map(declare).into()
    }

    async fn run_command(&self, index: usize, arguments: &str) {
        let (Ok(service), Some(control)) = (self.service.upgrade(), self.host.control()) else { return };
        let reply = match IN_SESSION[index] {
            ChatCommand::New => start_afresh(&control).await,
            ChatCommand::Compact => compact(&control, arguments.trim()).await,
            ChatCommand::Status => self.status(&service).await.map_err(|error| error.message),
            ChatCommand::Help | ChatCommand::Stop => Ok(help(&control)),
        };
        let (note, thread) = (Note::Text(reply.unwrap_or_else(|cause| cause)), self.host.thread());
        let letter = note.letter(uuid::Uuid::now_v7().to_string(), &thread.name, run_id(&*self.host).as_deref());
        if let Err(error) = service.store.post(&thread.workspace, letter).await {
            control.fail(error.into());
        }
    }
}

impl ThreadCommands {
    async fn status(&self, service: &Service) -> Result<String, ServiceError> {
        let thread = self.host.thread();
        let is_private = ChatName::of(&thread.name).is_some_and(|chat| !chat.is_group());
        let sees_all = is_private && caller(&self.service, &*self.host).await.is_ok_and(|(_, by)| by.is_admin());
        let is_owners = sees_all && thread.workspace == pier_store::DEFAULT_WORKSPACE;
        let dollars = |micros| format!("${:.4}", micros as f64 / 1e6);

        let model = self.host.model().map_or("none".into(), |model| format!("{}/{}", model.provider, model.id));
        let mut lines = vec![format!("Model: {model}, thinking {}", self.host.thinking_level())];
        lines.extend(self.host.context_usage().map(|ContextUsage { tokens, context_window, .. }| {
            let most = context_window.min(service.engine.policy.context_cap.unwrap_or(u64::MAX));
            format!("Context: {tokens} of {most} tokens ({:.0}%)", 100.0 * tokens as f64 / most.max(1) as f64)
        }));
        lines.push(format!(
            "This chat: {}",
            dollars(service.store.thread_spending(&thread.workspace, &thread.name).await?)
        ));
        if sees_all {
            let month = service.store.month_spending(&thread.workspace, Timestamp::now()).await?;
            lines.push(format!("All chats: {} this month", dollars(month)));
        }
        lines.extend(plugin_lines(&service.plugins.health(&thread.workspace).borrow(), is_owners));
        Ok(lines.join("\n"))
    }
}

/// A problem may name the host's files and settings, so only the machine's owner is shown its `details`.
fn plugin_lines(all: &[PluginHealth], details: bool) -> Vec<String> {
    let working: Vec<_> = all.iter().filter(|it| it.state != PluginState::Failed).map(|it| it.name.as_str()).collect();
    let mut lines = vec![format!("Plugins: {}", if working.is_empty() { "none".into() } else { working.join(", ") })];
    let problems: Vec<_> = all.iter().flat_map(|plugin| problem_lines(plugin, details)).collect();
    if !problems.is_empty() {
        lines.push("Problems:".into());
        lines.extend(problems.iter().map(|line| format!("- {line}")));
    }
    lines
}

pub fn problem_lines(PluginHealth { name, problems, .. }: &PluginHealth, details: bool) -> Vec<String> {
    const LONGEST: usize = 300;
    if !details {
        return problems.iter().take(1).map(|_| format!("{name}: an operator can see why in the panel")).collect();
    }
    problems.iter().map(|text| format!("{name}: {}", clip(&text.replace('\n', " "), LONGEST))).collect()
}

async fn start_afresh(control: &Control) -> Result<String, String> {
    if !control.change_session(SessionChange::New).await? {
        return Err("An extension has kept the conversation as it is.".into());
    }
    control.start_session().await;
    Ok("Started a new conversation.".into())
}

async fn compact(control: &Control, instructions: &str) -> Result<String, String> {
    let done = control.compact((!instructions.is_empty()).then(|| instructions.to_owned())).await?;
    Ok(format!("Compacted the context from {} to about {} tokens.", done.tokens_before, done.estimated_tokens_after))
}

fn help(control: &Control) -> String {
    let own = ChatCommand::ALL.into_iter().map(|command| format!("/{}: {}", command.name(), command.description()));
    let others = control.commands().into_iter().filter(|command| !command.name.starts_with(PREFIX));
    let others = others.map(|Command { name, description, .. }| match description {
        Some(description) => format!("/{name}: {}", clip(&description, 100)),
        None => format!("/{name}"),
    });
    own.chain(others).collect::<Vec<_>>().join("\n")
}
