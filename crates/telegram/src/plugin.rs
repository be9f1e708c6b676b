//! What a chat's sessions have beyond the workspace's plugins: how to write for Telegram, and two tools.

use std::sync::Arc;

use async_trait::async_trait;
use pier_botapi::{Bot, FORMAT_GUIDE, Place};
use pier_core::{Host, Instance, Plugin, PluginError, Prompt, ToolInvocation, ToolOutput, ToolSpec};
use pier_model::Tool;
use pier_service::{ServiceError, WeakService};
use serde_json::{Value, json};

use crate::places::place_of;
use crate::send_file::Reach;
use crate::settings::{Access, Options};
use crate::{CHANNEL, Silences, send_file};

pub const RENAME_TOPIC: &str = "telegram_rename_topic";

#[derive(Clone)]
pub struct ChatPlugin {
    pub service: WeakService,
    pub options: Arc<Options>,
    pub silences: Silences,
}

struct Chat {
    plugin: ChatPlugin,
    host: Arc<dyn Host>,
    place: Place,
    tools: Vec<Arc<ToolSpec>>,
}

#[async_trait]
impl Plugin for ChatPlugin {
    async fn attach(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError> {
        let misnamed = || PluginError::new("a Telegram chat's thread must be named chat:telegram:CHAT[:TOPIC]");
        let place = place_of(&host.thread().name).ok_or_else(misnamed)?;
        let tools = std::iter::once(send_file::spec()).chain(place.topic.map(|_| rename_spec())).collect();
        Ok(Arc::new(Chat { plugin: self.clone(), host, place, tools }))
    }
}

#[async_trait]
impl Instance for Chat {
    fn tools(&self) -> Vec<Arc<ToolSpec>> {
        self.tools.clone()
    }

    fn extend_prompt(&self, prompt: &mut Prompt) {
        // A helper's answer is read by its parent, and not shown.
        if !self.host.control().is_some_and(|control| control.is_child()) {
            prompt.sections.insert(CHANNEL.into(), FORMAT_GUIDE.trim().into());
        }
    }

    async fn run_tool(&self, call: ToolInvocation) -> ToolOutput {
        self.call(&call).await.unwrap_or_else(|error| ToolOutput::error(error.message))
    }
}

impl Chat {
    /// Any worker may run the call, so it does not go through the bot's line.
    async fn call(&self, call: &ToolInvocation) -> Result<ToolOutput, ServiceError> {
        let (service, options, thread) = (self.plugin.service.upgrade()?, &self.plugin.options, self.host.thread());
        let access = Access::of(&service, options, service.workspaces.snapshot(&thread.workspace).await?)?;
        let token = access.token.as_ref().filter(|_| access.allows(self.place));
        let token = token.ok_or_else(|| ServiceError::forbidden("The bot may not send to this chat."))?;
        let bot = Bot::new(&service.config.env, &options.api_root, token).await.map_err(ServiceError::invalid)?;
        let silences = self.plugin.silences.of(token);
        Ok(match self.place.topic.filter(|_| call.name == RENAME_TOPIC) {
            Some(topic) => self.rename(&bot, &silences, topic, &call.arguments).await,
            None => {
                let reach = match service.plugins.settings(&access.workspace)?.value.core_tools {
                    _ if !access.workspace.is_default() => Reach::TenantsFolder,
                    Some(false) => Reach::OwnersFolder,
                    _ => Reach::Host,
                };
                send_file::run(&bot, &silences, self.place, &service.config.paths, &thread.cwd, reach, call).await
            }
        })
    }

    async fn rename(&self, bot: &Bot, silences: &Silences, topic: i32, arguments: &Value) -> ToolOutput {
        if arguments["automatic"] == true && !self.plugin.options.names_topics {
            return ToolOutput::error("Topics are renamed only when the person asks.");
        }
        let (chat, name) = (self.place.chat, arguments["name"].as_str().unwrap_or_default().trim());
        match silences.call(chat, bot.rename_topic(chat, topic, name)).await {
            Ok(()) => ToolOutput::text("Renamed the topic."),
            Err(error) => ToolOutput::error(error.to_string()),
        }
    }
}

fn rename_spec() -> Arc<ToolSpec> {
    let name = json!({ "type": "string", "minLength": 1, "maxLength": 128 });
    let properties = json!({ "name": name, "automatic": { "type": "boolean" } });
    Arc::new(ToolSpec::new(Tool {
        name: RENAME_TOPIC.into(),
        description: include_str!("../prompts/rename_topic.md").trim().into(),
        parameters: json!({ "type": "object", "properties": properties, "required": ["name"] }),
    }))
}
