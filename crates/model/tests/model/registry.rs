use pier_model::{Registry, RegistryError, ThinkingLevel};
use serde_json::{Value, json};

use crate::support::*;

fn local(models: Value) -> Value {
    json!({ "api": "openai-completions", "baseUrl": "http://localhost:11434/v1", "models": models })
}

fn found(registry: &Registry, name: &str) -> String {
    registry.find(name).map_or_else(|error| error.to_string(), |model| format!("{} {}", model.provider, model.id))
}

#[test]
fn a_bare_id_needs_one_provider_or_one_with_a_key() {
    let keyed = |variable: &str| json!({ "api": "openai-responses", "baseUrl": "http://localhost", "apiKey": variable, "models": [{ "id": "lab/twin" }] });
    let home =
        Home::new().providers(json!({ "a": keyed("$A"), "b": keyed("$B"), "c": local(json!([{ "id": "only:7b" }])) }));
    assert_eq!(found(&home.load(), "only:7b"), "c only:7b");
    assert_eq!(found(&home.load(), "a/lab/twin"), "a lab/twin");
    assert!(found(&home.load(), "lab/twin").ends_with("name one of a/lab/twin, b/lab/twin"));
    assert_eq!(found(&home.variable("B", "key").load(), "lab/twin"), "b lab/twin");
}

#[test]
fn an_unknown_model_or_provider_gets_suggestions() {
    let registry = Home::new().load();
    let id = &registry.default_model(Some("anthropic")).unwrap().id;
    for typed in
        [format!("antropic/{id}"), format!("anthropic/{id}x"), id.replace("claude", "cluade"), id.replace('-', "")]
    {
        let Err(RegistryError::UnknownModel { suggestions, .. }) = registry.find(&typed) else { panic!("{typed}") };
        assert!(suggestions.len() <= 5 && suggestions.contains(&format!("anthropic/{id}")), "{typed}: {suggestions:?}");
    }
    assert!(found(&registry, &"z".repeat(100_000)).ends_with("models.json adds providers and models"));
    assert!(registry.check_provider("openai").is_ok());
    assert!(registry.check_provider("antropic").unwrap_err().to_string().contains("did you mean anthropic"));
}

#[test]
fn a_catalog_model_on_another_api_says_so() {
    let error = Home::new().load().default_model(Some("amazon-bedrock")).unwrap_err();
    assert!(
        error.to_string().contains(r#"uses the "bedrock-converse-stream" API, which Pier does not have"#),
        "{error}"
    );
}

#[test]
fn the_default_model_is_a_keyed_providers_and_then_the_first_of_models_json() {
    let default = |home: &Home| home.load().default_model(None).map(|model| model.provider.clone());
    assert!(default(&Home::new()).unwrap_err().to_string().contains("pier login"));
    let home =
        Home::new().providers(json!({ "zeta": local(json!([{ "id": "z" }])), "alpha": local(json!([{ "id": "a" }])) }));
    assert_eq!(default(&home).unwrap(), "zeta");
    let home = home.variable("GROQ_API_KEY", "key");
    assert_eq!(default(&home).unwrap(), "groq");
    assert_eq!(default(&home.variable("OPENAI_API_KEY", "key")).unwrap(), "openai");
}

#[test]
fn a_new_model_has_pis_defaults_and_other_kinds_of_model_are_ignored() {
    let models =
        json!([{ "id": "m" }, { "id": "m", "type": "classifier", "api": "x" }, { "id": "paint", "type": "image" }]);
    let registry = Home::new().providers(json!({ "ollama": local(models) })).load();
    let expected = json!({
        "id": "m", "name": "m", "api": "openai-completions", "provider": "ollama", "baseUrl": "http://localhost:11434/v1",
        "reasoning": false, "input": ["text"], "contextWindow": 128_000, "maxTokens": 16_384,
        "cost": { "input": 0.0, "output": 0.0, "cacheRead": 0.0, "cacheWrite": 0.0 },
    });
    assert_eq!(json!(registry.find("ollama/m").unwrap()), expected);
    assert!(registry.find("ollama/paint").is_err());
}

#[test]
fn models_json_changes_a_catalog_provider_field_by_field() {
    let mut expected = (*Home::new().load().default_model(Some("anthropic")).unwrap()).clone();
    let changes = json!({ "maxTokens": 999, "cost": { "output": 1.5 }, "thinkingLevelMap": { "high": null } });
    let anthropic = json!({
        "baseUrl": "http://localhost:1", "compat": { "allowEmptySignature": true },
        "models": [{ "id": "newer" }], "modelOverrides": { &expected.id: changes, "unknown": {} },
    });
    let registry = Home::new().providers(json!({ "anthropic": anthropic })).load();

    (expected.base_url, expected.max_tokens, expected.cost.rates.output) = ("http://localhost:1".into(), 999, 1.5);
    expected.compat.insert("allowEmptySignature".into(), true.into());
    expected.thinking_level_map.insert("high".into(), Value::Null);
    assert_eq!(*registry.default_model(Some("anthropic")).unwrap(), expected);
    assert_eq!(registry.find("anthropic/newer").unwrap().api, "anthropic-messages");
}

#[test]
fn a_bad_models_json_names_its_file_and_field_and_no_secret() {
    let cases = [
        (local(json!([{ "id": "m", "contextWindow": 0 }])), "providers.p.models[0].contextWindow: "),
        (local(json!([{ "id": "m", "cost": { "input": -1 } }])), "providers.p.models[0].cost.input: a price cannot"),
        (local(json!([{ "name": "m" }])), "providers.p.models: every model needs an id"),
        (json!({ "compat": { "thinkingFormat": "loud" } }), "providers.p.compat: thinkingFormat: unknown variant"),
        (json!({ "baseUrl": "localhost:11434" }), "providers.p.baseUrl: must be an http:// or https:// URL"),
        (
            json!({ "api": "openai-completions", "models": [{ "id": "m" }] }),
            "providers.p.baseUrl: is missing for the model m",
        ),
        (json!({ "baseUrl": "http://localhost", "models": [{ "id": "m" }] }), "providers.p.api: is missing"),
        (json!({ "headers": "Bearer hunter2" }), "providers.p.headers: expected an object"),
    ];
    for (provider, expected) in cases {
        let error = Home::new().providers(json!({ "p": provider })).try_load().err().unwrap().to_string();
        assert!(error.contains(&format!("models.json: {expected}")) && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn a_thinking_level_moves_up_to_one_that_the_model_has_and_else_down() {
    let map = json!({ "off": null, "minimal": null, "medium": null });
    let models = json!([{ "id": "thinks", "reasoning": true, "thinkingLevelMap": map }, { "id": "plain" }]);
    let registry = Home::new().providers(json!({ "p": local(models) })).load();
    let clamped = |name| ThinkingLevel::ALL.map(|level| registry.find(name).unwrap().clamp_thinking(level).name());
    assert_eq!(clamped("p/thinks"), ["low", "low", "low", "high", "high", "high", "high"]);
    assert_eq!(clamped("p/plain"), ["off"; 7]);
    assert_eq!("xhigh".parse::<ThinkingLevel>().unwrap().to_string(), "xhigh");
    assert!("loud".parse::<ThinkingLevel>().unwrap_err().to_string().contains("off, minimal, low"));
}
