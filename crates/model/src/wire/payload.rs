//! Edits to a request's body. Whatever they are, it stays a request for one streamed reply within its token limit.

use bytes::Bytes;
use serde_json::Value;

use super::{ALL, Endpoint, Fields};
use crate::{Extras, ModelError, RequestStage, Sampling};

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
    let Endpoint { wire, model, .. } = endpoint;
    let mut payload = wire.payload(model, serde_json::from_slice(&body.concat()).map_err(unsent)?);
    let options = wire.options(&mut payload).ok_or_else(not_an_object)?;
    let limit_field = wire.terms().token_limits.iter().copied().find(|name| options.contains_key(*name));
    add_sampling(endpoint, sampling, options);

    let Value::Object(mut payload) = hooks.pass(RequestStage::Payload, model, payload.into()).await else {
        return Err(not_an_object());
    };
    keep_within(wire.options(&mut payload).ok_or_else(not_an_object)?, limit_field, max_tokens);
    endpoint.drop_refused(&mut payload);
    Ok(vec![serde_json::to_vec(&wire.body(payload)).map_err(unsent)?.into()])
}

/// In any API, since a gateway may take another's name for it.
pub(super) fn is_token_limit(name: &str) -> bool {
    ALL.iter().any(|wire| wire.terms().token_limits.contains(&name))
}

pub(super) fn is_reply_count(name: &str) -> bool {
    ALL.iter().any(|wire| wire.terms().reply_counts.contains(&name))
}

fn not_an_object() -> ModelError {
    ModelError::unsent("a hook replaced the request's payload with something other than an object")
}

fn add_sampling(Endpoint { wire, model, .. }: &Endpoint, sampling: &Sampling, options: &mut Fields) {
    if let Some(temperature) = sampling.temperature.filter(|_| wire.takes_temperature(model, options)) {
        options.insert("temperature".into(), temperature.into());
    }
    if let Some(choice) = sampling.tool_choice.as_ref().filter(|_| options.contains_key("tools")) {
        let (name, value) = wire.tool_choice(choice);
        options.insert(name.into(), value);
    }
    if wire.terms().takes_sampling_params {
        options.extend(sampling.sampling_params.clone());
    }
}

/// A limit may be lowered or renamed. One that was raised or removed is put back.
fn keep_within(options: &mut Fields, limit_field: Option<&str>, max_tokens: u64) {
    options.retain(|name, _| !is_reply_count(name));
    let mut is_limited = false;
    for (_, limit) in options.iter_mut().filter(|(name, _)| is_token_limit(name)) {
        *limit = limit.as_u64().filter(|asked| (1..max_tokens).contains(asked)).unwrap_or(max_tokens).into();
        is_limited = true;
    }
    if let Some(name) = limit_field.filter(|_| !is_limited) {
        options.insert(name.into(), max_tokens.into());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const TOKEN_LIMITS: [&str; 4] = ["max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens"];
    const REPLY_COUNTS: [&str; 3] = ["n", "best_of", "candidateCount"];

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
