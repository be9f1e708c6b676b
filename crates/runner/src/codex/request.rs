//! What a sandbox may ask of the provider. Codex's commands reach the proxy as Codex does, so no request is trusted.

use serde_json::{Map, Value};

/// The other fields are dropped: they pick dearer service, or reach what the account has stored.
const FIELDS: [&str; 9] = [
    "include",
    "input",
    "instructions",
    "parallel_tool_calls",
    "prompt_cache_key",
    "reasoning",
    "text",
    "tool_choice",
    "tools",
];

/// The request to send on, or why there is none.
pub(super) fn admit(body: &[u8], model: &str) -> Result<Value, &'static str> {
    let mut fields: Map<String, Value> = serde_json::from_slice(body).map_err(|_| "the request is no JSON object")?;
    fields.retain(|name, _| FIELDS.contains(&name.as_str()));
    let mut request = Value::Object(fields);
    if !has_only_local_tools(&request) || !list(&request["input"]).iter().all(has_only_local_tools) {
        return Err("tools that run at the provider are not allowed");
    }
    if !list(&request["input"]).iter().all(is_self_contained) {
        return Err("input that the provider would have to fetch is not allowed");
    }
    request["model"] = model.into();
    request["stream"] = true.into();
    request["store"] = false.into();
    Ok(request)
}

/// A request, an item of its input and a namespace may each declare tools.
fn has_only_local_tools(holder: &Value) -> bool {
    list(&holder["tools"]).iter().all(|tool| match tool["type"].as_str() {
        Some("function" | "custom") => true,
        Some("namespace") => has_only_local_tools(tool),
        Some("tool_search") => tool["execution"] == "client",
        _ => false,
    })
}

fn is_self_contained(item: &Value) -> bool {
    let is_reference = item["type"] == "item_reference" || (item["type"].is_null() && item["role"].is_null());
    let is_inline = |part: &Value| {
        let has_data = part["image_url"].as_str().is_none_or(|url| url.starts_with("data:"));
        has_data && part["file_id"].is_null() && part["file_url"].is_null()
    };
    let mut parts = list(&item["content"]).iter().chain(list(&item["output"])).chain([&item["output"]]);
    !is_reference && parts.all(is_inline)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
