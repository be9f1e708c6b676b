//! Pi's hooks see the parameters of Google's SDK, and not the body that it makes of them.

use serde_json::{Value, json};

use crate::wire::Fields;

/// What the SDK has in its `config`, and the API has beside `generationConfig`.
const OUTSIDE_GENERATION: [&str; 6] =
    ["systemInstruction", "tools", "toolConfig", "safetySettings", "cachedContent", "labels"];

pub(super) fn parameters(model: &str, mut body: Fields) -> Fields {
    let contents = body.remove("contents").unwrap_or_default();
    let mut config = body.remove("generationConfig").and_then(into_fields).unwrap_or_default();
    config.extend(body);
    if let Some(instruction) = config.get_mut("systemInstruction") {
        *instruction = instruction["parts"][0]["text"].take();
    }
    Fields::from_iter([("model".into(), model.into()), ("contents".into(), contents), ("config".into(), config.into())])
}

pub(super) fn body(mut payload: Fields) -> Fields {
    let config = payload.remove("config").and_then(into_fields).unwrap_or_default();
    let (mut body, generation): (Fields, Fields) =
        config.into_iter().partition(|(name, _)| OUTSIDE_GENERATION.contains(&name.as_str()));
    if let Some(instruction) = body.get_mut("systemInstruction").filter(|instruction| instruction.is_string()) {
        *instruction = json!({ "role": "user", "parts": [{ "text": instruction }] });
    }
    body.insert("generationConfig".into(), generation.into());
    body.insert("contents".into(), payload.remove("contents").unwrap_or_default());
    body
}

fn into_fields(value: Value) -> Option<Fields> {
    if let Value::Object(fields) = value { Some(fields) } else { None }
}
