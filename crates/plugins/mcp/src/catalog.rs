//! A server's tools, kept up to date.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::model::{ClientRequest, ListToolsRequest, PaginatedRequestParams, ServerResult};
use rmcp::{Peer, RoleClient};
use serde_json::{Map, Value, json};

use crate::Site;
use crate::config::ServerConfig;
use crate::failure::{Failure, one_line};
use crate::problems::Problems;

const MOST_TOOLS: usize = 2_000;
/// In bytes of JSON.
const LARGEST_LIST: usize = 16 << 20;
/// Changes come in bursts, and a server may announce one whenever it is asked.
const SETTLING_TIME: Duration = Duration::from_millis(100);

#[derive(PartialEq)]
pub struct Listed {
    /// As the server spells it.
    pub name: String,
    pub description: String,
    pub schema: Value,
}

/// It outlasts connections, so the tools of a server that has died are still there to be called.
pub struct Catalog {
    config: Arc<ServerConfig>,
    site: Arc<Site>,
    problems: Arc<Problems>,
    tools: Mutex<Arc<Vec<Listed>>>,
    is_stale: AtomicBool,
    reading: tokio::sync::Mutex<()>,
}

impl Catalog {
    pub fn new(config: Arc<ServerConfig>, site: Arc<Site>, problems: Arc<Problems>) -> Self {
        Self { config, site, problems, tools: Mutex::default(), is_stale: false.into(), reading: Default::default() }
    }

    /// The same `Arc` until they change.
    pub fn tools(&self) -> Arc<Vec<Listed>> {
        self.tools.lock().clone()
    }

    pub async fn load(&self, peer: &Peer<RoleClient>) -> Result<(), Failure> {
        let _in_order = self.reading.lock().await;
        self.read(peer).await
    }

    pub async fn hear_of_change(&self, peer: &Peer<RoleClient>) {
        if !self.is_stale.swap(true, Ordering::Relaxed) {
            tokio::time::sleep(SETTLING_TIME).await;
            self.catch_up(peer).await;
        }
    }

    /// Returns once the changes that were announced have been read. If that fails, the old list stands.
    pub async fn catch_up(&self, peer: &Peer<RoleClient>) {
        let _in_order = self.reading.lock().await;
        if self.is_stale.swap(false, Ordering::Relaxed) {
            let read = tokio::time::timeout(self.site.start_limit(), self.read(peer)).await;
            // A new connection reads the list anyway.
            if let Err(Failure::Refused(cause) | Failure::Uncertain(cause)) =
                read.unwrap_or_else(|_| Err(Failure::Uncertain("it did not answer".into())))
            {
                self.problems
                    .tell(&format!("did not list its changed tools: {}", one_line(&cause, &self.site.secrets)));
            }
        }
    }

    async fn read(&self, peer: &Peer<RoleClient>) -> Result<(), Failure> {
        let mut seen = HashSet::new();
        let listed = self.all_pages(peer).await?.into_iter().filter_map(Listed::new);
        let wanted = listed.filter(|tool| self.config.exposure.offers(&tool.name) && seen.insert(tool.name.clone()));
        let (usable, unusable): (Vec<_>, Vec<_>) = wanted.partition(|tool| has_portable_names(&tool.schema));
        if !unusable.is_empty() {
            let names = unusable.iter().map(|tool| tool.name.as_str()).collect::<Vec<_>>().join(", ");
            let names = one_line(&names, &self.site.secrets);
            self.problems
                .tell(&format!("has tools that are left out, as providers refuse their parameters' names: {names}"));
        }
        let mut tools = self.tools.lock();
        if **tools != usable {
            *tools = Arc::new(usable);
        }
        Ok(())
    }

    async fn all_pages(&self, peer: &Peer<RoleClient>) -> Result<Vec<Value>, Failure> {
        let (mut tools, mut size, mut cursor) = (Vec::new(), 0, None);
        if peer.peer_info().is_some_and(|info| info.capabilities.tools.is_none()) {
            return Ok(tools);
        }
        for _ in 0..MOST_TOOLS {
            let request = ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
            let result = peer.send_request(ClientRequest::ListToolsRequest(request)).await;
            let mut page = match result.map_err(|error| Failure::of_request(&error, &self.site.secrets))? {
                ServerResult::ListToolsResult(page) => json!(page),
                // One tool without a schema is enough for the SDK not to recognise the page.
                ServerResult::CustomResult(page) => page.0,
                _ => Value::Null,
            };
            size += page.to_string().len();
            let listed = page.get_mut("tools").and_then(Value::as_array_mut);
            tools.append(listed.ok_or_else(|| Failure::Uncertain("its list of tools is not valid".into()))?);
            cursor = page["nextCursor"].as_str().filter(|next| !next.is_empty()).map(Into::into);
            if tools.len() > MOST_TOOLS || size > LARGEST_LIST {
                break;
            } else if cursor.is_none() {
                return Ok(tools);
            }
        }
        Err(Failure::Uncertain(format!("its list goes on past {MOST_TOOLS} tools or {} MiB", LARGEST_LIST >> 20)))
    }
}

impl Listed {
    /// Providers want an object schema with `properties`, and some refuse `$schema`.
    fn new(tool: Value) -> Option<Self> {
        let mut schema = tool["inputSchema"].as_object().cloned().unwrap_or_else(Map::new);
        schema.shift_remove("$schema");
        schema.insert("type".into(), "object".into());
        if !schema.get("properties").is_some_and(Value::is_object) {
            schema.insert("properties".into(), json!({}));
        }
        let name = tool["name"].as_str()?;
        let description = tool["description"].as_str().or(tool["title"].as_str()).unwrap_or(name);
        Some(Self { name: name.into(), description: description.into(), schema: schema.into() })
    }
}

/// Anthropic refuses a whole request for one parameter such as `$filter`.
fn has_portable_names(schema: &Value) -> bool {
    let is_portable = |name: &String| {
        (1..=64).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
    };
    let is_sound = |(keyword, value): (&String, &Value)| match (keyword.as_str(), value) {
        ("const" | "default" | "enum" | "examples", _) => true,
        ("properties", Value::Object(properties)) => {
            properties.iter().all(|(name, property)| is_portable(name) && has_portable_names(property))
        }
        _ => has_portable_names(value),
    };
    match schema {
        Value::Array(schemas) => schemas.iter().all(has_portable_names),
        Value::Object(keywords) => keywords.iter().all(is_sound),
        _ => true,
    }
}
