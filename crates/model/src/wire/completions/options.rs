//! The small fields of a request, on which servers differ most.

use serde_json::{Map, Value, json};

use crate::compat::{CacheKeyMode, MaxTokensField, ThinkingFormat, Vendor};
use crate::wire::Endpoint;
use crate::wire::openai::prompt_cache_key;
use crate::{Request, ThinkingLevel};

/// Fields that are set only when they have a value.
#[derive(Default)]
struct Options(Map<String, Value>);

impl Options {
    fn set(&mut self, name: &str, value: Option<impl Into<Value>>) {
        self.0.extend(value.map(|value| (name.to_owned(), value.into())));
    }
}

pub(super) fn options(endpoint: &Endpoint, request: Request) -> Map<String, Value> {
    let (compat, vendor) = (&endpoint.compat, endpoint.vendor);
    let mut options = Options::default();
    options.set(max_tokens_field(endpoint), Some(request.max_tokens));
    let asks_for_usage = compat.supports_usage_in_streaming.unwrap_or(vendor != Vendor::Mistral);
    options.set("stream_options", asks_for_usage.then(|| json!({ "include_usage": true })));
    let takes_store = matches!(vendor, Vendor::OpenAi | Vendor::OpenRouter | Vendor::Other);
    options.set("store", compat.supports_store.unwrap_or(takes_store).then_some(false));
    let takes_cache_key = match compat.prompt_cache_key_mode {
        CacheKeyMode::Auto => vendor == Vendor::OpenAi,
        mode => mode == CacheKeyMode::Enabled,
    };
    options.set("prompt_cache_key", request.session_id.filter(|_| takes_cache_key).map(prompt_cache_key));
    options.set("tool_stream", (compat.zai_tool_stream && !request.tools.is_empty()).then_some(true));
    options.set("priority", compat.vllm_priority);
    options.set("provider", compat.open_router_routing.clone());
    options.set("providerOptions", compat.vercel_gateway_routing.as_ref().map(|routing| json!({ "gateway": routing })));
    if endpoint.model.reasoning {
        ask_for_thinking(&mut options, endpoint, request);
    }
    options.0.extend(endpoint.sampling_params(request));
    options.0
}

fn max_tokens_field(endpoint: &Endpoint) -> &'static str {
    let usual = match endpoint.vendor {
        Vendor::OpenAi | Vendor::OpenRouter | Vendor::OpenCode | Vendor::Storeless | Vendor::Other => {
            MaxTokensField::MaxCompletionTokens
        }
        _ => MaxTokensField::MaxTokens,
    };
    match endpoint.compat.max_tokens_field.unwrap_or(usual) {
        MaxTokensField::MaxTokens => "max_tokens",
        MaxTokensField::MaxCompletionTokens => "max_completion_tokens",
    }
}

fn ask_for_thinking(options: &mut Options, endpoint: &Endpoint, request: Request) {
    let (compat, vendor) = (&endpoint.compat, endpoint.vendor);
    let on = request.thinking != ThinkingLevel::Off;
    let effort = endpoint.model.effort(request.thinking);
    let budget = Some(request.thinking.budget(request.max_tokens)).filter(|budget| *budget > 0);
    let template = |values: &Map<String, Value>| {
        let resolve = |value: &Value| match value["$var"].as_str() {
            None => Some(value.clone()),
            Some(_) if !on && value["omitWhenOff"] == true => None,
            Some("thinking.enabled") => Some(on.into()),
            Some("thinking.budget") => budget.map(Value::from),
            Some(_) => effort.map(Value::from),
        };
        let resolved: Map<_, _> =
            values.iter().filter_map(|(name, value)| Some((name.clone(), resolve(value)?))).collect();
        Some(resolved).filter(|resolved| !resolved.is_empty())
    };

    let format = compat.thinking_format.unwrap_or(match vendor {
        Vendor::DeepSeek => ThinkingFormat::Deepseek,
        Vendor::Zai => ThinkingFormat::Zai,
        Vendor::Together => ThinkingFormat::Together,
        Vendor::OpenRouter => ThinkingFormat::Openrouter,
        _ => ThinkingFormat::Openai,
    });
    let switch = || json!({ "type": if on { "enabled" } else { "disabled" } });
    match format {
        ThinkingFormat::Openai => {}
        ThinkingFormat::Zai if on => {
            options.set("thinking", Some(json!({ "type": "enabled", "clear_thinking": false })))
        }
        ThinkingFormat::Zai | ThinkingFormat::Deepseek => options.set("thinking", Some(switch())),
        ThinkingFormat::Qwen => options.set("enable_thinking", Some(on)),
        ThinkingFormat::Together => options.set("reasoning", Some(json!({ "enabled": on }))),
        ThinkingFormat::Baseten => options.set("chat_template_args", template(&compat.chat_template_args)),
        ThinkingFormat::Openrouter => options.set("reasoning", Some(json!({ "effort": effort.unwrap_or("none") }))),
        ThinkingFormat::StringThinking => options.set("thinking", effort.or(Some("none"))),
        ThinkingFormat::ChatTemplate => options.set("chat_template_kwargs", template(&compat.chat_template_kwargs)),
        ThinkingFormat::QwenChatTemplate => {
            options.set("chat_template_kwargs", Some(json!({ "enable_thinking": on, "preserve_thinking": true })));
        }
    }

    let names_effort = match format {
        ThinkingFormat::Openai | ThinkingFormat::Baseten => true,
        ThinkingFormat::Zai | ThinkingFormat::Deepseek | ThinkingFormat::Qwen | ThinkingFormat::Together => on,
        _ => false,
    };
    let takes_effort = !matches!(vendor, Vendor::Zai | Vendor::Together | Vendor::Basic);
    options.set(
        "reasoning_effort",
        effort.filter(|_| names_effort && compat.supports_reasoning_effort.unwrap_or(takes_effort)),
    );
    let usual_budget_field = compat.supports_thinking_token_budget.then_some("thinking_token_budget");
    if let Some(field) = compat.thinking_token_budget_field.as_deref().or(usual_budget_field) {
        options.set(field, budget);
    }
}
