//! What all the providers demand of a request.

use std::collections::HashSet;

use serde_json::Value;

use crate::{Seen, SeenTool, Turn, Wire};

/// Why a request is refused.
pub(crate) type Refusal = String;

macro_rules! require {
    ($condition:expr, $($refusal:tt)+) => {
        if !$condition {
            return Err(format!($($refusal)+));
        }
    };
}
pub(crate) use require;

pub(crate) fn check(seen: &Seen) -> Result<(), Refusal> {
    require!(!seen.model.is_empty(), "model is required");
    require!(seen.max_tokens != Some(0), "the token limit must be at least 1");
    require!(seen.body["tools"].as_array().is_none_or(|tools| !tools.is_empty()), "tools must not be an empty list");
    let mut names = HashSet::new();
    for tool in &seen.tools {
        require!(names.insert(&tool.name), "tool names must be unique: {}", tool.name);
        check_name(seen.wire, &tool.name)?;
        check_schema(seen.wire, tool)?;
    }
    require!(matches!(seen.turns.first(), Some(Turn::User(_))), "the conversation must start with a user message");
    require!(
        !matches!(seen.turns.last(), Some(Turn::Assistant { .. })),
        "the conversation must end on the user's side"
    );
    check_calls(seen)
}

fn check_calls(seen: &Seen) -> Result<(), Refusal> {
    let (mut used, mut waiting) = (HashSet::new(), HashSet::new());
    for turn in &seen.turns {
        if let Turn::ToolResult { id, .. } = turn {
            require!(waiting.remove(id), "the result {id} does not answer a call in the message before it");
            continue;
        }
        require!(waiting.is_empty(), "calls have no results directly after them: {waiting:?}");
        let Turn::Assistant { calls, .. } = turn else { continue };
        for call in calls {
            let legal = match seen.wire {
                Wire::Completions => (1..=40).contains(&call.id.len()),
                _ => is_identifier(&call.id),
            };
            require!(legal, "the call id {:?} is not legal", call.id);
            require!(used.insert(&call.id), "call ids must be unique: {}", call.id);
            require!(call.arguments.is_object(), "the arguments of {} are not a JSON object", call.id);
            check_name(seen.wire, &call.name)?;
            waiting.insert(&call.id);
        }
    }
    require!(waiting.is_empty(), "calls have no results directly after them: {waiting:?}");
    Ok(())
}

fn check_name(wire: Wire, name: &str) -> Result<(), Refusal> {
    let starts_well = wire != Wire::Google || name.starts_with(|first: char| first.is_alphabetic() || first == '_');
    require!(starts_well && is_identifier(name), "the tool name {name:?} is not legal");
    Ok(())
}

fn is_identifier(text: &str) -> bool {
    (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

fn check_schema(wire: Wire, SeenTool { name, schema, .. }: &SeenTool) -> Result<(), Refusal> {
    require!(schema["type"] == "object", "the schema of {name} must have the type \"object\"");
    for keyword in ["oneOf", "anyOf", "allOf", "enum", "not"] {
        require!(schema.get(keyword).is_none(), "the schema of {name} has {keyword} at the top level");
    }
    if wire != Wire::Anthropic {
        require!(schema["properties"].is_object(), "the object schema of {name} is missing properties");
        require!(!has_array_without_items(schema), "an array schema of {name} is missing items");
    }
    Ok(())
}

fn has_array_without_items(schema: &Value) -> bool {
    let properties = schema["properties"].as_object().into_iter().flat_map(|properties| properties.values());
    let mut inner = properties.chain(schema["anyOf"].as_array().into_iter().flatten()).chain(schema.get("items"));
    (schema["type"] == "array" && schema.get("items").is_none()) || inner.any(has_array_without_items)
}
