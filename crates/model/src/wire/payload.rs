//! Edits to a request's body. Whatever they are, it stays a request for one streamed reply within its token limit.

use bytes::Bytes;
use serde_json::{Map, Value, json};

use super::{Endpoint, Protocol};
use crate::{Extras, ModelError, RequestStage, Sampling};

const TOKEN_LIMITS: [&str; 4] = ["max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens"];
const REPLY_COUNTS: [&str; 3] = ["n", "best_of", "candidateCount"];
/// What Google's SDK has in its `config`, and the API has beside `generationConfig`.
const OUTSIDE_GENERATION: [&str; 6] =
    ["systemInstruction", "tools", "toolConfig", "safetySettings", "cachedContent", "labels"];

type Fields = Map<String, Value>;

/// A body that nobody edits is not parsed.
pub(super) async fn edit(
    endpoint: &Endpoint,
    body: Vec<Bytes>,
    max_tokens: u64,
    Extras { hooks, sampling, .. }: &Extras,
) -> Result<Vec<Bytes>, ModelError> {
    if *sampling == Sampling::default() && !hooks.hear(RequestStage::Payload) {
        return Ok(body);
    }
    let unsent = |error: serde_json::Error| ModelError::unsent(error.to_string());
    let is_google = endpoint.protocol == Protocol::Google;
    let mut payload: Fields = serde_json::from_slice(&body.concat()).map_err(unsent)?;
    if is_google {
        payload = to_google_sdk(&endpoint.model.id, payload);
    }
    let options = options_of(is_google, &mut payload)?;
    let limit_field = TOKEN_LIMITS.into_iter().find(|name| options.contains_key(*name));
    add_sampling(endpoint, sampling, options);

    let Value::Object(mut payload) = hooks.pass(RequestStage::Payload, &endpoint.model, payload.into()).await else {
        return Err(not_an_object());
    };
    keep_within(options_of(is_google, &mut payload)?, limit_field, max_tokens);
    endpoint.drop_refused(&mut payload);
    if is_google {
        payload = from_google_sdk(payload);
    } else {
        payload.insert("stream".into(), true.into());
    }
    Ok(vec![serde_json::to_vec(&payload).map_err(unsent)?.into()])
}

fn not_an_object() -> ModelError {
    ModelError::unsent("a hook replaced the request's payload with something other than an object")
}

/// The object that holds the token limit and its like.
fn options_of(is_google: bool, payload: &mut Fields) -> Result<&mut Fields, ModelError> {
    if !is_google {
        return Ok(payload);
    }
    payload.entry("config").or_insert_with(|| json!({})).as_object_mut().ok_or_else(not_an_object)
}

fn add_sampling(endpoint: &Endpoint, sampling: &Sampling, options: &mut Fields) {
    let protocol = endpoint.protocol;
    let thinks = options.get("thinking").is_some_and(|thinking| thinking["type"] != "disabled");
    // Anthropic refuses a temperature beside thinking, and some of its models refuse one at all.
    let takes_temperature = protocol != Protocol::Anthropic
        || !(thinks || endpoint.model.compat.get("supportsTemperature") == Some(&Value::Bool(false)));
    if let Some(temperature) = sampling.temperature.filter(|_| takes_temperature) {
        options.insert("temperature".into(), temperature.into());
    }
    if let Some(choice) = sampling.tool_choice.as_ref().filter(|_| options.contains_key("tools")) {
        let (name, value) = match (protocol, choice.as_str()) {
            (Protocol::Anthropic, Some(word)) => ("tool_choice", json!({ "type": word })),
            (Protocol::Google, word) => {
                let mode = word.unwrap_or("auto").to_ascii_uppercase();
                ("toolConfig", json!({ "functionCallingConfig": { "mode": mode } }))
            }
            _ => ("tool_choice", choice.clone()),
        };
        options.insert(name.into(), value);
    }
    if matches!(protocol, Protocol::Completions | Protocol::Responses) {
        options.extend(sampling.sampling_params.clone());
    }
}

/// A limit may be lowered or renamed. One that was raised or removed is put back.
fn keep_within(options: &mut Fields, limit_field: Option<&str>, max_tokens: u64) {
    options.retain(|name, _| !REPLY_COUNTS.contains(&name.as_str()));
    let mut is_limited = false;
    for (_, limit) in options.iter_mut().filter(|(name, _)| TOKEN_LIMITS.contains(&name.as_str())) {
        *limit = limit.as_u64().filter(|asked| (1..max_tokens).contains(asked)).unwrap_or(max_tokens).into();
        is_limited = true;
    }
    if let Some(name) = limit_field.filter(|_| !is_limited) {
        options.insert(name.into(), max_tokens.into());
    }
}

/// Pi's hooks see the parameters of Google's SDK, and not the body that it makes of them.
fn to_google_sdk(model: &str, mut body: Fields) -> Fields {
    let contents = body.remove("contents").unwrap_or_default();
    let mut config = body.remove("generationConfig").and_then(into_fields).unwrap_or_default();
    config.extend(body);
    if let Some(instruction) = config.get_mut("systemInstruction") {
        *instruction = instruction["parts"][0]["text"].take();
    }
    Fields::from_iter([("model".into(), model.into()), ("contents".into(), contents), ("config".into(), config.into())])
}

fn from_google_sdk(mut payload: Fields) -> Fields {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_edit_lifts_the_token_limit() {
        let mut random = fastrand::Rng::with_seed(1);
        let values = [json!(null), json!(-1), json!(0), json!(50), json!(101), json!(1e30), json!("9999")];
        for _ in 0..500 {
            let mut options = Fields::new();
            for name in TOKEN_LIMITS.iter().chain(&REPLY_COUNTS) {
                if random.u8(..3) == 0 {
                    options.insert((*name).into(), values[random.usize(..values.len())].clone());
                }
            }
            keep_within(&mut options, Some("max_tokens"), 100);
            let is_limit = |name: &String| TOKEN_LIMITS.contains(&name.as_str());
            assert!(!options.is_empty());
            assert!(options.iter().all(|(name, limit)| is_limit(name) && (*limit == 50 || *limit == 100)));
        }
    }
}
