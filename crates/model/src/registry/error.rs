use crate::Protocol;

/// Why a model cannot be used. Each message says what to do, and holds no secret.
#[derive(Debug, thiserror::Error)]
pub enum RegistryError {
    #[error("unknown model {name:?}{}", did_you_mean(suggestions))]
    UnknownModel { name: String, suggestions: Vec<String> },
    #[error("unknown provider {name:?}{}", did_you_mean(suggestions))]
    UnknownProvider { name: String, suggestions: Vec<String> },
    #[error("several providers have the model {name:?}; name one of {}", candidates.join(", "))]
    AmbiguousModel { name: String, candidates: Vec<String> },
    #[error("{model} uses the {api:?} API, which Pier does not have; it has {}", protocol_names())]
    UnsupportedApi { model: String, api: String },
    #[error("no API key for {provider}: {}", how_to_give_a_key(provider, variables))]
    MissingKey { provider: String, variables: Vec<String> },
    #[error(
        "auth.json has an OAuth login for {provider}, which neither Pier nor a loaded extension can use; for an API key, {}",
        how_to_give_a_key(provider, variables)
    )]
    OAuthUnsupported { provider: String, variables: Vec<String> },
    #[error(
        "no model has a key: set a variable such as ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY, \
         run `pier login PROVIDER`, or add a local server to models.json"
    )]
    NoModel,
    #[error(
        "the login for {provider} has expired, and renewing it failed: {cause}; run `pier login {provider}{}`",
        if *is_plugins { " -e PATH" } else { "" }
    )]
    LoginExpired { provider: String, cause: String, is_plugins: bool },
    #[error("no login for {provider}: run `pier login {provider} -e PATH` with its extension{}", or_set(variables))]
    MissingLogin { provider: String, variables: Vec<String> },
    /// A registration or a setting that cannot be used.
    #[error("provider {provider}: {problem}")]
    Invalid { provider: String, problem: String },
}

impl RegistryError {
    pub(super) fn invalid(provider: &str, problem: impl ToString) -> Self {
        Self::Invalid { provider: provider.to_owned(), problem: problem.to_string() }
    }
}

fn did_you_mean(suggestions: &[String]) -> String {
    match suggestions {
        [] => "; models.json adds providers and models".to_owned(),
        _ => format!("; did you mean {}?", suggestions.join(", ")),
    }
}

fn protocol_names() -> String {
    Protocol::all().map(Protocol::name).collect::<Vec<_>>().join(", ")
}

fn or_set(variables: &[String]) -> String {
    variables.iter().map(|name| format!(", or set {name}")).collect()
}

fn how_to_give_a_key(provider: &str, variables: &[String]) -> String {
    match variables {
        [] => format!("run `pier login {provider}`"),
        _ => format!("set {} or run `pier login {provider}`", variables.join(" or ")),
    }
}
