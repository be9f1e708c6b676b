//! The eight tools: their catalog, their arguments, and which code answers each.

mod context;
mod files;
mod manifests;
mod output;
mod symbols;

use std::sync::LazyLock;

use pier_schema::{InvalidArguments, Validator};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::words::clip;
use crate::{CallError, Snapshot, path};
use output::Reply;

pub const SKILL_NAME: &str = "code-truth";
pub const SKILL_DESCRIPTION: &str =
    "Answer questions about the indexed repositories from their source, with citations.";
pub const SKILL: &str = include_str!("../../prompts/skill.md");

/// Every target has this one network.
const NETWORK: &str = "default";

#[derive(Clone, Debug, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
}

/// The tools. None changes anything.
pub fn tools() -> &'static [ToolSpec] {
    #[allow(clippy::expect_used, reason = "the catalog is part of the source")]
    static TOOLS: LazyLock<Vec<ToolSpec>> =
        LazyLock::new(|| serde_json::from_str(include_str!("../../prompts/tools.json")).expect("a valid catalog"));
    &TOOLS
}

/// A repository that the tools can be asked about.
#[derive(Clone)]
pub struct Target {
    pub name: String,
    pub description: String,
    pub snapshot: Option<Snapshot>,
    /// Why there is no snapshot, or why the last refresh failed. The model reads it.
    pub error: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "tool", rename_all = "snake_case")]
enum Request {
    ListCodeTargets,
    SearchCode(symbols::Search),
    SearchCodeBatch(symbols::Batch),
    GetCodeContext(context::Context),
    GetSymbolSource(symbols::Source),
    GetFileExcerpt(files::Excerpt),
    GetDependencyManifests(manifests::Manifests),
    GetFileTree(files::Tree),
}

/// A tool's call with valid arguments.
#[derive(Debug)]
pub struct Call {
    target: Option<String>,
    request: Request,
}

impl Call {
    pub fn parse(tool: &str, arguments: &Value) -> Result<Self, CallError> {
        let spec = tools().iter().find(|spec| spec.name == tool);
        let spec = spec.ok_or_else(|| CallError::new("unknown_tool", format!("there is no {}", clip(tool, 100))))?;
        // Models send null for what they mean to leave out.
        let mut given = arguments.as_object().cloned().unwrap_or_default();
        given.retain(|_, value| !value.is_null());
        for (name, schema) in spec.parameters["properties"].as_object().into_iter().flatten() {
            if let Some(default) = schema.get("default") {
                given.entry(name.as_str()).or_insert_with(|| default.clone());
            }
        }
        let validator = Validator::new(&spec.parameters).map_err(|error| CallError::invalid(error.to_string()))?;
        let mut arguments = validator.parse(tool, given.into()).map_err(|error| match error {
            InvalidArguments::Mismatch { faults, .. } => CallError::invalid(clip(&faults.join("; "), 1000)),
            other => CallError::invalid(other.to_string()),
        })?;

        if arguments["network"].as_str().is_some_and(|network| network != NETWORK) {
            return Err(CallError::invalid(format!("network: the only one is \"{NETWORK}\", so leave it out")));
        }
        for name in ["file", "directory", "filter"] {
            if let Some(Value::String(given)) = arguments.get_mut(name) {
                *given = relative(given).ok_or_else(|| {
                    CallError::invalid(format!("{name}: must be a relative path without .., \\ or control characters"))
                })?;
            }
        }
        let target = arguments["target"].as_str().map(str::to_owned);
        arguments["tool"] = tool.into();
        let request = serde_json::from_value(arguments).map_err(|error| CallError::invalid(error.to_string()))?;
        Ok(Self { target, request })
    }

    /// The one target that the call reads, or `None` if it lists them all.
    pub fn target(&self) -> Option<&str> {
        self.target.as_deref()
    }

    /// The result: JSON of at most [`crate::MAX_RESULT_BYTES`].
    pub fn run(&self, targets: &[Target]) -> Result<String, CallError> {
        let reply = || Reply::about(self.target().unwrap_or_default(), targets);
        match &self.request {
            Request::ListCodeTargets => list(targets),
            Request::SearchCode(request) => request.answer(&reply()?),
            Request::SearchCodeBatch(request) => request.answer(&reply()?),
            Request::GetCodeContext(request) => request.answer(&reply()?),
            Request::GetSymbolSource(request) => request.answer(&reply()?),
            Request::GetFileExcerpt(request) => request.answer(&reply()?),
            Request::GetDependencyManifests(request) => request.answer(&reply()?),
            Request::GetFileTree(request) => request.answer(&reply()?),
        }
    }
}

/// A path as a snapshot spells it. The root is "".
fn relative(given: &str) -> Option<String> {
    let path = given.trim_start_matches("./").trim_end_matches('/');
    match path {
        _ if given.starts_with('/') => None,
        "" | "." => Some(String::new()),
        _ => path::is_valid(path).then(|| path.to_owned()),
    }
}

fn list(targets: &[Target]) -> Result<String, CallError> {
    output::fit(|room| {
        let entry = |target: &Target| {
            let mut network = match &target.snapshot {
                Some(snapshot) => output::provenance(&target.name, snapshot),
                None => json!({ "network": NETWORK }),
            };
            network["status"] = if target.snapshot.is_some() { "ready" } else { "unavailable" }.into();
            if let Some(error) = &target.error {
                network["error"] = clip(error, room).into();
            }
            json!({ "target": target.name, "description": clip(&target.description, room), "networks": [network] })
        };
        let truncated = targets.iter().any(|target| target.description.chars().count() > room);
        json!({ "targets": targets.iter().map(entry).collect::<Vec<_>>(), "truncated": truncated })
    })
}
