use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use pier_model::{
    Api, AssistantMessage, Credentials, Model, ModelError, Origin, ProviderRegistration, Reply, Request, StreamEvent,
};
use serde_json::{Value, json};

use crate::support::*;

/// Keeps what it is sent, and replies with the same call twice.
#[derive(Default)]
struct Stutterer(Mutex<Value>);

struct Whole(AssistantMessage);

#[async_trait]
impl Api for Stutterer {
    async fn send(
        &self,
        _: &Model,
        credentials: &Credentials,
        request: Request<'_>,
        _: &Origin,
    ) -> Result<Box<dyn Reply>, ModelError> {
        *self.0.lock().unwrap() = json!({ "key": credentials.api_key, "messages": request.messages });
        Ok(Box::new(Whole(foreign(json!([call("a", "read"), call("a", "read")])).as_assistant().unwrap().clone())))
    }
}

#[async_trait]
impl Reply for Whole {
    async fn next(&mut self) -> Result<Option<StreamEvent>, ModelError> {
        Ok(None)
    }

    fn message(&self) -> &AssistantMessage {
        &self.0
    }
}

fn registration(name: &str, config: Value) -> ProviderRegistration {
    ProviderRegistration { name: name.into(), config, ..ProviderRegistration::default() }
}

#[tokio::test]
async fn a_plugins_api_is_the_default_and_gets_a_repaired_history_and_its_key() {
    let api = Arc::new(Stutterer::default());
    let config = json!({ "api": "mine", "streamApis": ["mine"], "apiKey": "$MINE", "models": [{ "id": "first" }, { "id": "second" }] });
    let base = Home::new().variable("MINE", "key").variable("OPENAI_API_KEY", "key").load();
    let registry = base
        .with_providers(vec![ProviderRegistration { api: Some(api.clone()), ..registration("p", config) }])
        .unwrap();
    let client = registry.client(registry.default_model(None).unwrap()).await.unwrap();
    assert_eq!(client.model().id, "first");
    assert!(base.find("p/first").is_err());

    let note = message(json!({ "role": "custom", "content": "A note" }));
    let reply = ask(&client, &[note, foreign(json!([call("t:0", "read")])), result("orphan", "x")]).await;
    assert_eq!(calls(&reply), json!([["read", {}]]));
    let sent = api.0.lock().unwrap();
    let messages = sent["messages"].as_array().unwrap();
    assert_eq!(sent["key"], "key");
    assert_eq!(
        messages.iter().map(|message| &message["role"]).collect::<Vec<_>>(),
        ["user", "assistant", "toolResult"]
    );
    assert_eq!((&messages[2]["toolCallId"], &messages[2]["isError"]), (&messages[1]["content"][0]["id"], &json!(true)));
}

#[test]
fn a_registration_moves_a_provider_or_replaces_its_models_and_a_later_one_adds_to_it() {
    let base =
        Home::new().providers(json!({ "anthropic": { "modelOverrides": { "only": { "maxTokens": 7 } } } })).load();
    let moved =
        base.with_providers(vec![registration("anthropic", json!({ "baseUrl": "http://localhost:1" }))]).unwrap();
    let usual = moved.default_model(Some("anthropic")).unwrap();
    assert_eq!(usual.base_url, "http://localhost:1");

    let replaced =
        moved.with_providers(vec![registration("anthropic", json!({ "models": [{ "id": "only" }] }))]).unwrap();
    let only = replaced.find("anthropic/only").unwrap();
    assert_eq!((&*only.base_url, &*only.api, only.max_tokens), ("http://localhost:1", "anthropic-messages", 7));
    assert!(replaced.find(&format!("anthropic/{}", usual.id)).is_err());
}

#[test]
fn a_bad_registration_names_its_provider_and_field() {
    let config = json!({ "models": [{ "id": "m", "maxTokens": "many" }] });
    let error = Home::new().load().with_providers(vec![registration("p", config)]).err().unwrap();
    assert!(error.to_string().starts_with("provider p: models[0].maxTokens: "), "{error}");
}
