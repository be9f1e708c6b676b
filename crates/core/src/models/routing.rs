//! Virtual models: a plugin picks the physical model for each request.

use pier_model::{AssistantMessage, Message, Model, Registry, ThinkingLevel};
use serde_json::{Value, json};

use super::{Audience, Dispatch, RouteReason, RouteRequest, plugins};
use crate::{Control, EntryBody, ModelInput};

/// The type of the custom entries that hold a router's state, as in Pi.
const STATE_ENTRY: &str = "pi.virtual-model-state";

impl Control {
    /// Only a request of the conversation has a state, and may change it.
    pub(super) async fn route(
        &self,
        model: &Model,
        thinking_level: ThinkingLevel,
        input: &ModelInput,
        audience: Audience,
    ) -> Result<(Model, ThinkingLevel), String> {
        let (name, registry, is_turn) = (model.full_name(), self.registry(), audience == Audience::Thread);
        let router = plugins(&self.state.instances())
            .into_iter()
            .rfind(|plugin| plugin.virtual_models().iter().any(|own| own.full_name() == name))
            .ok_or_else(|| format!("Virtual model {name} is not registered."))?;
        let dispatch = |reply: &AssistantMessage| {
            let model = physical(&registry, &reply.provider, &reply.model)?;
            Some(Dispatch { model, thinking_level: reply.thinking_level, message: None })
        };

        let mut replies = input.messages.iter().filter_map(|message| message.as_assistant());
        let latest = replies.rfind(|reply| !reply.is_broken());
        let mut unanswered = input.messages.iter().rev().take_while(|message| message.as_assistant().is_none());
        let asked_at = unanswered
            .find_map(|message| if let Message::User(user) = &**message { Some(user.timestamp) } else { None });
        let failed = self.state.models.current.lock().failed.clone();
        let failed = failed.filter(|failed| is_turn && asked_at.is_none_or(|asked_at| asked_at <= failed.timestamp));
        let reason = match (&failed, asked_at) {
            _ if !is_turn => RouteReason::Direct,
            (Some(_), _) => RouteReason::Retry,
            (None, Some(_)) => RouteReason::User,
            (None, None) => RouteReason::Continuation,
        };
        let failed = failed.as_ref().and_then(|reply| Some(Dispatch { message: Some(reply), ..dispatch(reply)? }));
        let (previous, state) = (latest.and_then(dispatch), is_turn.then(|| self.router_state(model)).flatten());
        let route =
            router.route(RouteRequest { model, thinking_level, reason, previous, failed, state, input }).await?;

        let routed = format!("Virtual model {name} routed to {}/{}", route.provider, route.id);
        // The router may have registered what it routes to.
        let registry = self.registry();
        let target = physical(&registry, &route.provider, &route.id);
        let target = target.ok_or_else(|| format!("{routed}, which is not a physical model."))?;
        if !registry.status(&target.provider).is_some_and(|status| status.configured) {
            return Err(format!("{routed}, which has no credentials."));
        }
        if let Some(state) = route.state.filter(|_| is_turn) {
            let data = Some(json!({ "provider": model.provider, "modelId": model.id, "state": state }));
            self.append(EntryBody::Custom { custom_type: STATE_ENTRY.into(), data })?;
        }
        Ok((target, route.thinking_level))
    }

    fn router_state(&self, model: &Model) -> Option<Value> {
        self.state.history().branch.entries().iter().rev().find_map(|entry| match &entry.body {
            EntryBody::Custom { custom_type, data: Some(data) } if custom_type == STATE_ENTRY => {
                (data["provider"] == *model.provider && data["modelId"] == *model.id).then(|| data["state"].clone())
            }
            _ => None,
        })
    }
}

fn physical(registry: &Registry, provider: &str, id: &str) -> Option<Model> {
    registry.model(provider, id).filter(|model| !model.is_virtual())
}
