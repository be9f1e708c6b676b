//! The `web_search` tool.

mod provider;
mod results;
mod tool;

use std::sync::Arc;

use async_trait::async_trait;
use pier_builtin::{Builtin, Declaration, Setting, SettingKind, Setup};
use pier_core::{Plugin, PluginError};
use reqwest::Url;
use reqwest::header::HeaderValue;

use provider::{PROVIDERS, Provider};
use tool::WebSearch;

const PROVIDER: &str = "PI_SEARCH_PROVIDER";
const BASE_URL: &str = "PIER_SEARCH_URL";

static DECLARATION: Declaration = Declaration {
    name: "search",
    title: "Web search",
    summary: "Searches the web through Tavily, Exa, Brave or Parallel. It needs the key of one of them.",
    tools: &[tool::NAME],
    settings: &[
        key(&PROVIDERS[0], "Tavily key"),
        key(&PROVIDERS[1], "Exa key"),
        key(&PROVIDERS[2], "Brave Search API key"),
        key(&PROVIDERS[3], "Parallel key"),
        Setting {
            variable: PROVIDER,
            label: "Provider",
            help: "Without it, the first provider that has a key.",
            kind: SettingKind::Choice { options: &NAMES },
        },
        Setting {
            variable: BASE_URL,
            label: "Base URL",
            help: "For a gateway that stands in for the provider, and is sent its key. Without it, the provider's own.",
            kind: SettingKind::Text,
        },
    ],
};

static NAMES: [&str; 4] = [PROVIDERS[0].name, PROVIDERS[1].name, PROVIDERS[2].name, PROVIDERS[3].name];

const fn key(provider: &Provider, label: &'static str) -> Setting {
    Setting { variable: provider.variable, label, help: "One provider's key is enough.", kind: SettingKind::Secret }
}

pub struct Search;

#[async_trait]
impl Builtin for Search {
    fn declaration(&self) -> &'static Declaration {
        &DECLARATION
    }

    async fn start(&self, Setup { env, host_env, engine, .. }: Setup) -> Result<Arc<dyn Plugin>, PluginError> {
        let setting = |variable| env.get(variable).map(str::trim).filter(|value| !value.is_empty());
        let is_wanted =
            |provider: &&Provider| setting(PROVIDER).is_none_or(|it| it.eq_ignore_ascii_case(provider.name));
        let wanted: Vec<_> = PROVIDERS.iter().filter(is_wanted).collect();
        if wanted.is_empty() {
            return Err(PluginError::new(format!("{PROVIDER} must be one of {}", NAMES.join(", "))));
        }
        let Some((provider, key)) = wanted.iter().find_map(|&it| Some((it, setting(it.variable)?))) else {
            let variables: Vec<_> = wanted.iter().map(|provider| provider.variable).collect();
            return Err(PluginError::new(format!("there is no key: set {}", variables.join(" or "))));
        };
        engine.secrets.add(key);
        let mut credential = HeaderValue::try_from(format!("{}{key}", provider.key_prefix))
            .map_err(|_| PluginError::new(format!("{} does not hold a key", provider.variable)))?;
        credential.set_sensitive(true);

        let base = setting(BASE_URL).unwrap_or(provider.base_url).trim_end_matches('/');
        let url = Url::parse(&format!("{base}{}", provider.path)).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https") && url.path().ends_with(provider.path));
        let url = url.ok_or_else(|| {
            PluginError::new(format!("{BASE_URL} must be an http:// or https:// URL, without a query"))
        })?;
        Ok(Arc::new(WebSearch::new(provider, url, credential, host_env, engine.secrets)))
    }
}
