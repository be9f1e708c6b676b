//! What service plugins tell their workspace, outside any thread, and how they end.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use pier_core::Problem;
use serde::Deserialize;
use tracing::Level;

use crate::ExtensionOptions;
use crate::guest::{Guest, Request, Response, say};

const CLOSE_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone, Default)]
pub struct ServiceOptions {
    /// A trusted plugin's `ctx.dataDir`.
    pub data_dir: Option<PathBuf>,
    /// Names that an optional service plugin and its tools may not take, besides those of earlier plugins' tools.
    pub reserved: Vec<String>,
    /// Hears of `ctx.problem`, and of errors outside any call. Without it they go to standard error.
    pub problem: Option<Arc<dyn Fn(Problem) + Send + Sync>>,
}

#[derive(Deserialize)]
struct LogEntry {
    plugin: String,
    level: String,
    event: String,
    /// As JSON.
    #[serde(default)]
    fields: String,
}

/// `None` for any other method.
pub fn respond(options: &ExtensionOptions, request: &Request) -> Result<Option<Response>, String> {
    #[derive(Deserialize)]
    struct Fault {
        extension: String,
        activity: String,
        error: String,
    }

    match request.method {
        // A `read-only` plugin's words are shown nowhere.
        _ if options.trust.is_read_only() => return Ok(None),
        "serviceLog" => log(options, request.parse()?)?,
        "serviceProblem" => {
            let Fault { extension, activity, error } = request.parse()?;
            report(options, extension, activity, &error);
        }
        _ => return Ok(None),
    }
    Response::now(()).map(Some)
}

pub async fn close(guest: Arc<Guest>, files: Vec<String>, options: Arc<ExtensionOptions>) {
    let Ok(call) = guest.connection.request(None, "closeServices", &files) else { return };
    if let Err(error) = call.finish::<()>(CLOSE_LIMIT).await {
        report(&options, files.join(", "), "onClose".into(), &error.about("An onClose callback"));
    }
}

fn report(options: &ExtensionOptions, plugin: String, event: String, error: &str) {
    let error = options.secrets.redact(error).into_owned();
    match &options.services.problem {
        Some(hear) => hear(Problem { plugin, event, error }),
        None => say_line(&format!("{plugin}: {error}")),
    }
}

fn log(options: &ExtensionOptions, LogEntry { plugin, level, event, fields }: LogEntry) -> Result<(), String> {
    let level = level.parse::<Level>().map_err(|error| error.to_string())?;
    let (event, fields) = (&*options.secrets.redact(&event), &*options.secrets.redact(&fields));
    if !tracing::dispatcher::has_been_set() {
        let most = options.env.get("PI_LOG_LEVEL").and_then(|name| name.parse().ok()).unwrap_or(Level::INFO);
        if level <= most {
            say_line(format!("{plugin}: {level} {event} {fields}").trim_end());
        }
        return Ok(());
    }
    match level {
        Level::ERROR => tracing::error!(plugin, fields, "{event}"),
        Level::WARN => tracing::warn!(plugin, fields, "{event}"),
        Level::INFO => tracing::info!(plugin, fields, "{event}"),
        _ => tracing::debug!(plugin, fields, "{event}"),
    }
    Ok(())
}

fn say_line(text: &str) {
    say(&format!("pier: {}", text.replace(char::is_control, " ")));
}
