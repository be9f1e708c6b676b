//! The `mcpServers` format, with the spellings that other clients' files have.

mod exposure;
mod variables;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::time::Duration;

use pier_sandbox::{Reach, Trust};
use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};
use serde::Deserialize;
use serde_json::{Map, Value};

pub use exposure::Exposure;
use variables::{expand, expand_named, expand_url};

use crate::Site;

const USUAL_CALL_SECONDS: f64 = 300.0;
pub const LONGEST_CALL: Duration = Duration::from_secs(24 * 60 * 60);

pub struct ServerConfig {
    pub endpoint: Endpoint,
    pub call_limit: Duration,
    pub exposure: Exposure,
}

pub enum Endpoint {
    Program(Program),
    Remote(Remote),
}

pub struct Program {
    pub command: String,
    pub arguments: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: PathBuf,
    pub trust: Trust,
}

pub struct Remote {
    pub url: Url,
    pub headers: HashMap<HeaderName, HeaderValue>,
    pub reach: Reach,
    /// The entry names the transport that came before streamable HTTP. Many such servers speak both.
    pub claims_sse: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object with a \"command\" or a \"url\"")]
struct Entry {
    r#type: Option<String>,
    command: Option<String>,
    args: Option<Vec<Text>>,
    env: Option<BTreeMap<String, Text>>,
    cwd: Option<String>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    url: Option<String>,
    headers: Option<BTreeMap<String, Text>>,
    timeout: Option<f64>,
    enabled: Option<bool>,
    disabled: Option<bool>,
    exposure: Option<String>,
    tool_exposure: Option<Map<String, Value>>,
    allow: Option<Vec<String>>,
    auth: Option<Value>,
    env_file: Option<Value>,
}

/// People leave the quotes off ports and switches.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
struct Text(String);

impl TryFrom<Value> for Text {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(text) => Ok(Self(text)),
            Value::Number(_) | Value::Bool(_) => Ok(Self(value.to_string())),
            _ => Err("expected a string"),
        }
    }
}

/// The entries of a whole document, by server.
pub fn entries(text: &str) -> Result<Map<String, Value>, String> {
    let document = pier_config::parse_json(text)?;
    let is_entry = |value: &Value| value.get("command").or(value.get("url")).is_some();
    let servers = match document {
        Some(Value::Object(mut fields)) => match fields.remove("mcpServers").or_else(|| fields.remove("servers")) {
            None if fields.values().any(is_entry) => Some(Value::Object(fields)),
            servers => servers,
        },
        _ => None,
    };
    match servers {
        Some(Value::Object(servers)) if !servers.is_empty() => Ok(servers),
        _ => Err(r#"it lists no servers: expected {"mcpServers": {"NAME": {"command": "..."}}}"#.into()),
    }
}

impl ServerConfig {
    /// `None` for a server that is turned off. Its credentials become known secrets.
    pub fn read(entry: &Value, site: &Site) -> Result<Option<Self>, String> {
        let entry: Entry = serde_path_to_error::deserialize(entry).map_err(unquoted)?;
        if entry.enabled == Some(false) || entry.disabled == Some(true) {
            return Ok(None);
        }
        if entry.auth.is_some() || entry.env_file.is_some() {
            return Err(r#""auth" and "envFile" are not supported: put ${NAME} in "headers" or "env""#.into());
        }
        let seconds = entry.timeout.unwrap_or(USUAL_CALL_SECONDS);
        if seconds <= 0.0 {
            return Err("timeout: expected a positive number of seconds".into());
        }
        let endpoint = match (given(&entry.url), given(&entry.command)) {
            (Some(url), _) => Endpoint::Remote(entry.remote(url, site)?),
            (None, Some(command)) => Endpoint::Program(entry.program(command, site)?),
            (None, None) => return Err(r#"it has neither a "command" nor a "url""#.into()),
        };
        Ok(Some(Self {
            endpoint,
            call_limit: Duration::from_secs_f64(seconds.min(LONGEST_CALL.as_secs_f64())),
            exposure: Exposure::new(entry.exposure.as_deref(), entry.tool_exposure.unwrap_or_default())?,
        }))
    }
}

impl Entry {
    fn program(&self, command: &str, site: &Site) -> Result<Program, String> {
        let trust = site.trust(self.allow.as_deref(), "exec")?;
        if !trust.may_exec() {
            return Err("starting a program needs the grant exec".into());
        }
        if self.allow.is_some() && !trust.grants.net.is_empty() {
            return Err("allow: a program cannot be held to hosts; the grant sockets opens every address to it".into());
        }
        let arguments = self.args.iter().flatten().map(|Text(text)| expand(&site.expand_home(text), site));
        let env =
            self.env.iter().flatten().map(|(name, Text(text))| Ok((name.clone(), expand_named(name, text, site)?)));
        Ok(Program {
            command: site.expand_home(command),
            arguments: arguments.collect::<Result<_, _>>()?,
            env: env.collect::<Result<_, String>>()?,
            cwd: given(&self.cwd).map_or_else(|| site.workdir.clone(), |cwd| site.resolve(cwd)),
            trust,
        })
    }

    /// No error quotes the URL or a header's value.
    fn remote(&self, url: &str, site: &Site) -> Result<Remote, String> {
        let url = Url::parse(&expand_url(url, site)?).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("url: expected an http:// or https:// URL")?;
        let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
        let reach = site.trust(self.allow.as_deref(), "net=*")?.reach(host, port);
        let reach = reach.ok_or_else(|| format!("reaching it needs the grant net={host}"))?;
        let header = |(name, Text(text)): (&String, &Text)| {
            let invalid = || format!("headers: {name:?} has a character that a header cannot hold");
            let mut value = HeaderValue::try_from(expand_named(name, text, site)?.trim()).map_err(|_| invalid())?;
            value.set_sensitive(true);
            Ok((HeaderName::try_from(name).map_err(|_| invalid())?, value))
        };
        let headers = self.headers.iter().flatten().map(header).collect::<Result<_, String>>()?;
        Ok(Remote { url, headers, reach, claims_sse: self.r#type.as_deref() == Some("sse") })
    }
}

fn given(field: &Option<String>) -> Option<&str> {
    field.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

/// Names the field and what it should be. Serde would quote its value, which may be a secret.
fn unquoted(error: serde_path_to_error::Error<serde_json::Error>) -> String {
    let cause = error.inner().to_string();
    let cause = cause.rfind(", expected ").map_or(cause.as_str(), |at| &cause[at + 2..]);
    let cause = cause.replace("a sequence", "a list").replace("a map", "an object").replace("f64", "a number");
    if error.path().iter().next().is_some() { format!("{}: {cause}", error.path()) } else { cause }
}
