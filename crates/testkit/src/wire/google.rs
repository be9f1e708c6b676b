//! The stand-in follows Gemini 3: it signs the first call of each step, and wants that signature back.

use serde_json::{Value, json};

use super::{Events, Reply, image, joined_text, list, signature, text, tool, words};
use crate::rules::{Refusal, require};
use crate::{Call, Seen, Turn};

const SKIP_VALIDATION: &str = "skip_thought_signature_validator";

pub(super) fn read(body: &Value, seen: &mut Seen) -> Result<(), Refusal> {
    let model = seen.path.split_once("/models/").and_then(|(_, rest)| rest.split_once(":stream"));
    seen.model = model.map_or("", |(model, _)| model).to_owned();
    let config = &body["generationConfig"];
    let controls = ["thinkingBudget", "thinkingLevel"].map(|control| config["thinkingConfig"].get(control));
    require!(controls.contains(&None), "only one of thinkingBudget and thinkingLevel may be set");
    seen.max_tokens = config["maxOutputTokens"].as_u64();
    seen.system = joined_text(&body["systemInstruction"]["parts"]);
    let declarations = list(&body["tools"]).iter().flat_map(|tools| list(&tools["functionDeclarations"]));
    seen.tools = declarations.map(|declaration| tool(declaration, "parametersJsonSchema")).collect();

    // Only the steps since the user last spoke are checked for their signatures.
    let mut unsigned_step = false;
    for content in list(&body["contents"]) {
        let parts = list(&content["parts"]);
        require!(!parts.is_empty(), "contents.parts must not be empty");
        let is_empty = |part: &Value| part["text"] == "" && part.get("thoughtSignature").is_none();
        require!(!parts.iter().any(is_empty), "a text part must not be empty");
        match text(&content["role"]) {
            "user" => read_user(&content["parts"], seen)?,
            "model" => read_model(parts, seen)?,
            role => return Err(format!("unexpected role {role:?}")),
        }
        let first_call = parts.iter().find(|part| part.get("functionCall").is_some());
        unsigned_step |= first_call.is_some_and(|part| part.get("thoughtSignature").is_none());
        unsigned_step &= !matches!(seen.turns.last(), Some(Turn::User(_)));
    }
    require!(!unsigned_step, "a function call is missing its thought_signature");
    Ok(())
}

fn read_user(parts: &Value, seen: &mut Seen) -> Result<(), Refusal> {
    let results: Vec<_> = list(parts).iter().filter_map(|part| part.get("functionResponse")).collect();
    let within_results = results.iter().flat_map(|result| list(&result["parts"]));
    for inline in list(parts).iter().chain(within_results).filter_map(|part| part.get("inlineData")) {
        image(seen, text(&inline["mimeType"]), text(&inline["data"]))?;
    }
    if results.is_empty() {
        seen.turns.push(Turn::User(joined_text(parts)));
        return Ok(());
    }
    let Some(Turn::Assistant { calls, .. }) = seen.turns.last().cloned() else {
        return Err("a function response turn must come immediately after a function call turn".into());
    };
    require!(list(parts).len() == calls.len(), "there must be as many function responses as calls, and nothing else");
    for (result, call) in results.into_iter().zip(calls) {
        require!(result["name"] == call.name, "a function response must have the name of its call");
        let response = &result["response"];
        let said = text(response.get("output").unwrap_or(&response["error"])).to_owned();
        seen.turns.push(Turn::ToolResult { id: result["id"].as_str().map_or(call.id, str::to_owned), text: said });
    }
    Ok(())
}

fn read_model(parts: &[Value], seen: &mut Seen) -> Result<(), Refusal> {
    let mut calls = Vec::new();
    for part in parts {
        let is_valid = |signed: &Value| *signed == SKIP_VALIDATION || *signed == signature(seen, "");
        require!(part.get("thoughtSignature").is_none_or(is_valid), "corrupted thought signature");
        if let Some(call) = part.get("functionCall") {
            let unnumbered = || format!("call_{}_{}", seen.turns.len(), calls.len());
            let id = call["id"].as_str().map_or_else(unnumbered, str::to_owned);
            calls.push(Call { id, name: text(&call["name"]).to_owned(), arguments: call["args"].clone() });
        }
    }
    let after_reply = matches!(seen.turns.last(), Some(Turn::Assistant { .. }));
    require!(
        calls.is_empty() || !after_reply,
        "a function call turn must come after a user turn or a function response"
    );
    let said = parts.iter().filter(|part| part["thought"] != true).filter_map(|part| part["text"].as_str());
    seen.turns
        .push(Turn::Assistant { text: said.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n"), calls });
    Ok(())
}

pub(super) fn events(reply: &Reply) -> Events {
    let answer = reply.answer;
    let id = reply.id("response", 0);
    let chunk = |part: Value| {
        let candidate = json!({ "index": 0, "content": { "role": "model", "parts": [part] } });
        json!({ "candidates": [candidate], "modelVersion": reply.seen.model, "responseId": id })
    };
    let mut finish = if answer.truncated { "MAX_TOKENS" } else { "STOP" };
    let mut unsent_signature = Some(signature(reply.seen, ""));
    let mut sign = |mut part: Value| {
        if let Some(signature) = unsent_signature.take() {
            part["thoughtSignature"] = signature.into();
        }
        part
    };

    let thoughts = words(&answer.thinking).map(|word| json!({ "text": word, "thought": true }));
    let mut parts: Vec<_> = thoughts.chain(words(&answer.text).map(|word| json!({ "text": word }))).collect();
    for (id, name, arguments) in reply.calls() {
        match serde_json::from_str::<Value>(arguments) {
            Ok(args) => parts.push(sign(json!({ "functionCall": { "id": id, "name": name, "args": args } }))),
            Err(_) => finish = "MALFORMED_FUNCTION_CALL",
        }
    }

    let mut last = chunk(sign(json!({ "text": "" })));
    last["candidates"][0]["finishReason"] = finish.into();
    let thought_tokens = if answer.thinking.is_empty() { 0 } else { reply.output_tokens / 2 };
    last["usageMetadata"] = json!({
        "promptTokenCount": reply.prompt_tokens(),
        "cachedContentTokenCount": answer.cached,
        "candidatesTokenCount": reply.output_tokens - thought_tokens,
        "thoughtsTokenCount": thought_tokens,
        "totalTokenCount": reply.prompt_tokens() + reply.output_tokens,
    });
    Events { content: parts.into_iter().map(chunk).collect(), ending: vec![last] }
}
