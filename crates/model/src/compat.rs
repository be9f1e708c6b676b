//! How an endpoint departs from its API. The names are those of Pi's `compat` objects.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::Model;

/// The flags that Pier acts on. Others are accepted and ignored.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Compat {
    pub send_session_affinity_headers: Option<bool>,
    pub session_affinity_format: Option<AffinityFormat>,

    pub force_adaptive_thinking: bool,
    pub supports_mid_convo_effort: bool,
    pub allow_empty_signature: bool,
    pub supports_eager_tool_input_streaming: Option<bool>,
    pub supports_cache_control_on_tools: Option<bool>,

    pub supports_developer_role: Option<bool>,
    pub prompt_cache_key_mode: CacheKeyMode,
    pub supports_max_output_tokens: Option<bool>,
    pub supports_explicit_prompt_cache_mode: bool,

    pub supports_store: Option<bool>,
    pub supports_reasoning_effort: Option<bool>,
    pub supports_usage_in_streaming: Option<bool>,
    pub supports_finish_reason: Option<bool>,
    pub max_tokens_field: Option<MaxTokensField>,
    pub requires_tool_result_name: Option<bool>,
    pub requires_assistant_after_tool_result: Option<bool>,
    pub requires_non_null_assistant_content: bool,
    pub requires_tools_with_tool_history: bool,
    pub requires_thinking_as_text: bool,
    pub requires_reasoning_content_on_assistant_messages: Option<bool>,
    pub thinking_format: Option<ThinkingFormat>,
    pub chat_template_kwargs: Map<String, Value>,
    pub chat_template_args: Map<String, Value>,
    pub supports_thinking_token_budget: bool,
    pub thinking_token_budget_field: Option<String>,
    pub cache_control_format: Option<CacheControlFormat>,
    pub zai_tool_stream: bool,
    pub vllm_priority: Option<i64>,
    pub open_router_routing: Option<Map<String, Value>>,
    pub vercel_gateway_routing: Option<Map<String, Value>>,

    pub thinking_config: Option<GoogleThinking>,
    pub requires_tool_call_id: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum AffinityFormat {
    Openai,
    OpenaiNosession,
    Openrouter,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum CacheKeyMode {
    #[default]
    Auto,
    Enabled,
    Disabled,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum MaxTokensField {
    MaxTokens,
    MaxCompletionTokens,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ThinkingFormat {
    Openai,
    Openrouter,
    #[serde(alias = "ant-ling")]
    Deepseek,
    Together,
    Baseten,
    Zai,
    Qwen,
    QwenChatTemplate,
    ChatTemplate,
    StringThinking,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum CacheControlFormat {
    Anthropic,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum GoogleThinking {
    Budget,
    Level,
}

impl Compat {
    /// An error names the flag.
    pub fn parse(flags: &Map<String, Value>) -> Result<Self, String> {
        serde_path_to_error::deserialize(flags).map_err(|error| error.to_string())
    }
}

/// Whose endpoint a model is on, which decides the flags that its `compat` leaves out.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Vendor {
    OpenAi,
    OpenRouter,
    OpenCode,
    DeepSeek,
    Zai,
    Together,
    Mistral,
    /// Takes `max_tokens`, and no `reasoning_effort`.
    Basic,
    /// Like any other, but refuses `store`.
    Storeless,
    Other,
}

/// A provider's name, a domain, and the vendor that either one implies.
const VENDORS: &[(&str, &str, Vendor)] = &[
    ("openai", "api.openai.com", Vendor::OpenAi),
    ("openrouter", "openrouter.ai", Vendor::OpenRouter),
    ("opencode", "opencode.ai", Vendor::OpenCode),
    ("deepseek", "deepseek.com", Vendor::DeepSeek),
    ("zai", "api.z.ai", Vendor::Zai),
    ("zai-coding-cn", "open.bigmodel.cn", Vendor::Zai),
    ("together", "api.together.ai", Vendor::Together),
    ("together", "api.together.xyz", Vendor::Together),
    ("mistral", "mistral.ai", Vendor::Mistral),
    ("moonshotai", "api.moonshot.ai", Vendor::Basic),
    ("moonshotai-cn", "api.moonshot.cn", Vendor::Basic),
    ("nvidia", "integrate.api.nvidia.com", Vendor::Basic),
    ("xai", "api.x.ai", Vendor::Basic),
    ("cloudflare-ai-gateway", "gateway.ai.cloudflare.com", Vendor::Basic),
    ("ant-ling", "api.ant-ling.com", Vendor::Basic),
    ("cerebras", "cerebras.ai", Vendor::Storeless),
    ("chutes", "chutes.ai", Vendor::Storeless),
    ("cloudflare-workers-ai", "api.cloudflare.com", Vendor::Storeless),
];

impl Vendor {
    pub fn of(model: &Model, host: &str) -> Self {
        let known = VENDORS.iter().find(|(provider, domain, _)| model.provider == *provider || host.ends_with(domain));
        known.map_or(Self::Other, |(.., vendor)| *vendor)
    }
}
