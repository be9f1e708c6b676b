//! Turns of Codex, each one run of `codex exec --json`.

mod events;
mod meter;
mod proxy;
mod request;

use std::path::PathBuf;
use std::sync::Arc;

use events::Events;
pub use meter::{Meter, Provider, Reservation};
use pier_model::Usage;
use proxy::ModelProxy;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::call::Call;
use crate::error::Result;
use crate::init::INPUT;
use crate::log::tail;
use crate::process::{MODEL_PORT, Process};
use crate::{Access, Job, Mount, Phase, RunnerError, folders, programs};

/// Where Codex finds [`Ask::files`].
pub const FILES: &str = "/pier/files";
const SCHEMA: &str = "/pier/schema.json";
const CODEX_HOME: &str = "/pier/codex-home";

/// What Codex is asked, and what it may do meanwhile.
#[derive(Clone, Copy)]
pub struct Ask<'a> {
    pub prompt: &'a str,
    /// Of the last message. OpenAI wants every property required, and no others allowed.
    pub schema: &'a Value,
    pub access: Access,
    /// Whether to continue the job's latest thread, if it has one.
    pub resume: bool,
    /// Whether Codex takes the work tree's `AGENTS.md`, and the skills that the prompt names, as instructions.
    pub agents_md: bool,
    /// Names and texts, readable in [`FILES`].
    pub files: &'a [(&'a str, &'a str)],
}

#[derive(Clone)]
pub struct Turn<'a> {
    pub ask: Ask<'a>,
    pub provider: &'a Provider,
    pub meter: Arc<dyn Meter>,
}

#[derive(Clone, Debug)]
pub struct Reply<T> {
    pub answer: T,
    pub usage: Usage,
}

impl Job {
    /// If the last message is no `T`, or `accept` gives a reason against it, Codex has one read-only turn to correct it.
    pub async fn turn<T: DeserializeOwned>(
        &self,
        turn: Turn<'_>,
        accept: impl Fn(&T) -> Result<(), String> + Send + Sync,
    ) -> Result<Reply<T>> {
        let mut call = self.queued_call(Phase::Implement).await?;
        turn.provider.secrets().for_each(|secret| call.secrets.add(secret));
        let (message, mut usage) = call.exec(&turn).await?;
        let reason = match call.parse(&message, &accept) {
            Ok(answer) => return Ok(Reply { answer, usage }),
            Err(reason) => reason,
        };
        call.note(&format!("[asking for a correction: {reason}]\n")).await?;
        let prompt = include_str!("correction.md").replace("{reason}", &reason);
        let ask = Ask { prompt: &prompt, access: Access::ReadOnly, resume: true, ..turn.ask };
        let (message, more) = call.exec(&Turn { ask, ..turn }).await?;
        usage += more;
        Ok(Reply { answer: call.parse(&message, &accept).map_err(RunnerError::MalformedOutput)?, usage })
    }

    async fn thread(&self) -> Option<String> {
        tokio::fs::read_to_string(self.thread_file()).await.ok()
    }

    fn thread_file(&self) -> PathBuf {
        self.folder.join("thread")
    }
}

impl Call<'_> {
    /// Gives the turn's last message.
    async fn exec(&mut self, turn: &Turn<'_>) -> Result<(String, Usage)> {
        let (job, ask) = (self.job, &turn.ask);
        let resumed = job.thread().await.filter(|_| ask.resume);
        let (prompt, schema, config) = (self.clean(&prompt(ask)), ask.schema.to_string(), config(turn));
        let mut process = codex_process(job, ask, resumed.as_deref())?;
        process.files.push((INPUT.into(), &prompt));
        process.files.push((SCHEMA.into(), &schema));
        process.files.push(("/etc/codex/config.toml".into(), &config));
        let proxy = ModelProxy::new(&job.host, turn.provider, turn.meter.clone()).await?;
        process.model = Some(proxy.router());

        let mut events = Events::default();
        let exit = self.read(process, &mut |lines| Ok(events.take(lines))).await;
        let (usage, refusal) = proxy.close().await;
        self.note(&format!("[{} tokens, ${:.4}]\n", usage.total_tokens, usage.cost.total)).await?;
        let exit = exit?;

        // A thread is kept once Codex has certainly stored it, and until Codex cannot open it.
        match &events.thread {
            Some(thread) if events.is_complete => {
                folders::replace(&job.thread_file(), thread.as_bytes()).await?;
                return Ok((events.message, usage));
            }
            None if resumed.is_some() => folders::remove(&job.thread_file()).await?,
            _ => {}
        }
        let reason = self.clean(&events.failure.unwrap_or_else(|| format!("exit {}: {}", exit.code, exit.tail)));
        Err(refusal.unwrap_or_else(|| RunnerError::Codex(tail(reason.trim(), 1000).to_owned())))
    }

    fn parse<T: DeserializeOwned>(
        &self,
        message: &str,
        accept: &impl Fn(&T) -> Result<(), String>,
    ) -> Result<T, String> {
        let mut answer = serde_json::from_str(message).map_err(|error| format!("it is not JSON ({error})"))?;
        self.clean_json(&mut answer);
        let answer = serde_json::from_value(answer).map_err(|error| error.to_string())?;
        accept(&answer).map(|()| answer)
    }

    fn clean_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.clean(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.clean_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.clean_json(field)),
            _ => {}
        }
    }
}

fn codex_process<'a>(job: &Job, ask: &Ask<'a>, resumed: Option<&str>) -> Result<Process<'a>> {
    let codex = programs::codex(&job.host.env)?;
    let mut words = vec![codex.path, "exec", "--json", "--ignore-user-config", "--ignore-rules"];
    words.extend(["--skip-git-repo-check", "--output-schema", SCHEMA]);
    words.extend(resumed.into_iter().flat_map(|thread| ["resume", thread]).chain(["-"]));
    let mut mounts = job.workplace(ask.access);
    mounts.extend([codex.mount, Mount::new(job.folder.join("codex"), CODEX_HOME, Access::Write)]);
    let mut process = Process { has_egress: true, ..Process::new(&words, mounts) };
    process.sandbox.env.push(("CODEX_HOME", CODEX_HOME.into()));
    for &(name, text) in ask.files {
        if !folders::is_plain_name(name) {
            return Err(RunnerError::Invalid(format!("{name:.60} is not a plain name for a file")));
        }
        process.files.push((format!("{FILES}/{name}"), text));
    }
    Ok(process)
}

/// `$NAME` makes Codex load the work tree's skill of that name, whatever its settings. A word joiner stops that.
fn prompt(ask: &Ask<'_>) -> String {
    if ask.agents_md {
        return ask.prompt.to_owned();
    }
    let starts_name = |piece: &str| piece.starts_with(|first: char| first.is_alphanumeric() || "_-:".contains(first));
    let pieces = ask.prompt.split_inclusive('$').enumerate();
    pieces.flat_map(|(index, piece)| [if index > 0 && starts_name(piece) { "\u{2060}" } else { "" }, piece]).collect()
}

fn config(turn: &Turn<'_>) -> String {
    // JSON's strings are TOML's too.
    let mut config = format!("model = {}\n", Value::from(turn.provider.model.as_str()));
    if let Some(effort) = &turn.provider.effort {
        config += &format!("model_reasoning_effort = {}\n", Value::from(effort.as_str()));
    }
    if !turn.ask.agents_md {
        config += "project_doc_max_bytes = 0\n";
    }
    config + &include_str!("config.toml").replace("{port}", &MODEL_PORT.to_string())
}
