//! One search: the request, and what the model is told when it fails.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use pier_config::{Env, Secrets};
use pier_core::{Host, Instance, Plugin, PluginError, Replay, ToolInvocation, ToolOutput, ToolSpec};
use pier_model::{Tool, http_client};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderValue};
use reqwest::{Client, StatusCode, Url};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::provider::{Ask, Provider, complaint};
use crate::results;

pub(crate) const NAME: &str = "web_search";
const TIME_LIMIT: Duration = Duration::from_secs(20);
const DEFAULT_COUNT: u64 = 5;
const LARGEST_COUNT: u64 = 10;
/// In bytes.
const LARGEST_REPLY: usize = 8 << 20;
const LONGEST_COMPLAINT: usize = 200;

/// It keeps nothing for a thread, so all share one.
#[derive(Clone)]
pub(crate) struct WebSearch {
    spec: Arc<ToolSpec>,
    provider: &'static Provider,
    url: Url,
    credential: HeaderValue,
    host_env: Arc<Env>,
    secrets: Secrets,
    /// Built by the first search.
    client: Arc<OnceCell<Client>>,
}

impl WebSearch {
    pub fn new(
        provider: &'static Provider,
        url: Url,
        credential: HeaderValue,
        host_env: Arc<Env>,
        secrets: Secrets,
    ) -> Self {
        let count = format!("How many results to return, {DEFAULT_COUNT} unless given");
        let parameters = json!({
            "type": "object",
            "required": ["query"],
            "properties": {
                "query": { "type": "string", "minLength": 1, "description": "What to search for, in a few words" },
                "count": { "type": "integer", "minimum": 1, "maximum": LARGEST_COUNT, "description": count },
            },
        });
        let description = include_str!("../prompts/web_search.md").trim().into();
        let spec = ToolSpec {
            prompt_snippet: Some("Search the web".into()),
            replay: Replay::Safe,
            ..ToolSpec::new(Tool { name: NAME.into(), description, parameters })
        };
        Self { spec: Arc::new(spec), provider, url, credential, host_env, secrets, client: Arc::default() }
    }

    async fn search(&self, query: &str, count: usize) -> Result<String, String> {
        let (status, body) = self.exchange((self.provider.ask)(query, count)).await?;
        // Before anything is cut, which could leave part of a secret.
        let reply = serde_json::from_str::<Value>(&self.secrets.redact(&String::from_utf8_lossy(&body)));
        if !status.is_success() {
            return Err(self.refusal(status, &reply.unwrap_or_default()));
        }
        let reply = reply.map_err(|_| "its reply is not JSON")?;
        let hits = (self.provider.hits)(&reply).ok_or("its reply has no list of results")?;
        Ok(results::render(self.provider, query, hits, count))
    }

    async fn exchange(&self, ask: Ask) -> Result<(StatusCode, Vec<u8>), String> {
        let client = self.client.get_or_try_init(|| http_client(&self.host_env, &self.url, |builder| builder));
        let (client, mut url) = (client.await.map_err(|error| error.message)?, self.url.clone());
        let request = match ask {
            Ask::Post(body) => client.post(url).header(CONTENT_TYPE, "application/json").body(body.to_string()),
            Ask::Get(parameters) => {
                url.query_pairs_mut().extend_pairs(parameters);
                client.get(url)
            }
        };
        let request = request.header(ACCEPT, "application/json").header(self.provider.key_header, &self.credential);
        let mut response = request.send().await.map_err(unreached)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(unreached)? {
            body.extend_from_slice(&chunk);
            if body.len() > LARGEST_REPLY {
                return Err(format!("its reply is larger than {} MiB", LARGEST_REPLY >> 20));
            }
        }
        Ok((response.status(), body))
    }

    fn refusal(&self, status: StatusCode, reply: &Value) -> String {
        let status = status.as_u16();
        // Brave answers a wrong key with 422.
        let what = if matches!(status, 401 | 403) || reply["error"]["code"] == "SUBSCRIPTION_TOKEN_INVALID" {
            format!("it refused the key in {} (HTTP {status})", self.provider.variable)
        } else if status == 429 {
            "its rate limit is reached (HTTP 429)".into()
        } else {
            format!("it answered HTTP {status}")
        };
        match complaint(reply) {
            Some(said) => format!("{what}: {}", results::line(said, LONGEST_COMPLAINT)),
            None => what,
        }
    }
}

/// Only the innermost cause, since the outer ones quote the URL.
fn unreached(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    format!("the connection failed: {}", causes.last().unwrap_or(&error))
}

#[async_trait]
impl Plugin for WebSearch {
    async fn attach(&self, _host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError> {
        Ok(Arc::new(self.clone()))
    }
}

#[async_trait]
impl Instance for WebSearch {
    fn tools(&self) -> Vec<Arc<ToolSpec>> {
        vec![self.spec.clone()]
    }

    async fn run_tool(&self, ToolInvocation { arguments, cancel, .. }: ToolInvocation) -> ToolOutput {
        let query = arguments["query"].as_str().unwrap_or_default().trim();
        if query.is_empty() {
            return ToolOutput::error("The query is blank.");
        }
        let count = arguments["count"].as_u64().unwrap_or(DEFAULT_COUNT).clamp(1, LARGEST_COUNT) as usize;
        let cause = match cancel.run_until_cancelled(tokio::time::timeout(TIME_LIMIT, self.search(query, count))).await
        {
            Some(Ok(Ok(results))) => return ToolOutput::text(results),
            Some(Ok(Err(cause))) => cause,
            Some(Err(_)) => format!("it did not answer within {} seconds", TIME_LIMIT.as_secs()),
            None => "the run was stopped".into(),
        };
        ToolOutput::error(format!("The search with {} failed: {cause}", self.provider.name))
    }
}
