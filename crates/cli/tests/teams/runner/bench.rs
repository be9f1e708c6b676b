//! A runner with a repository, and a budget to charge.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use parking_lot::Mutex;
use pier_config::{Env, Paths, Secrets};
use pier_model::{Prices, Rates, Usage};
use pier_runner::{Access, Command, Job, Meter, Output, Phase, Provider, Reply, Reservation, Revision, Runner};
use pier_runner::{Ask, RunnerError, Turn};
use pier_testkit::{ScriptedModel, cap_memory};
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::origin::Origin;
use crate::scripted_codex;

pub const KEY: &str = "hunted-key-0123456789";

pub struct Bench {
    pub home: TempDir,
    pub origin: Origin,
    pub runner: Runner,
    /// Prepared at `head`.
    pub job: Job,
    pub head: String,
}

impl Bench {
    pub async fn start() -> Self {
        Self::with(&[]).await
    }

    pub async fn with(variables: &[(&str, &str)]) -> Self {
        cap_memory();
        let (home, origin) = (tempfile::tempdir().unwrap(), Origin::start().await);
        let head = origin.commit(&[("a.txt", "one\n"), (".gitignore", "built/\n"), ("AGENTS.md", "Prefer tabs.\n")]);
        let runner = runner(home.path(), variables).unwrap();
        let bench = Self { job: runner.job("task").unwrap(), home, origin, runner, head };
        bench.prepare().await;
        bench
    }

    pub async fn prepare(&self) {
        self.job.prepare(&self.origin.remote, &Revision::Branch("main".into()), None).await.unwrap();
    }

    /// Must succeed.
    pub async fn sh(&self, script: &str) -> String {
        let output = bash(&self.job, script).await.unwrap();
        assert_eq!(output.code, 0, "{script}: {}", output.tail);
        output.stdout
    }
}

pub fn runner(home: &Path, variables: &[(&str, &str)]) -> Result<Runner, RunnerError> {
    let given = variables.iter().map(|(name, value)| (*name, (*value).to_owned()));
    let usual = [("HOME", home.display().to_string()), ("PATH", std::env::var("PATH").unwrap())];
    let env = Env::from_iter(usual.into_iter().chain(scripted_codex::programs()).chain(given));
    let (paths, secrets) = (Paths::from_env(&env).unwrap(), Secrets::from_env(&env));
    Runner::new(Arc::new(env), &paths, secrets, env!("CARGO_BIN_EXE_pier").into())
}

pub async fn bash(job: &Job, script: &str) -> Result<Output, RunnerError> {
    job.run(Command { phase: Phase::Check, words: &["bash", "-c", script], access: Access::Write, network: true }).await
}

pub fn code<T>(result: Result<T, RunnerError>) -> &'static str {
    result.map_or_else(|error| error.code(), |_| "ok")
}

#[derive(Debug, Deserialize)]
pub struct Summary {
    pub summary: String,
}

/// Input costs a dollar for a million tokens, and output ten.
pub struct Codex {
    pub model: ScriptedModel,
    pub provider: Provider,
    pub budget: Arc<Budget>,
}

impl Codex {
    pub fn new(model: ScriptedModel) -> Self {
        let rates = Rates { input: 1.0, output: 10.0, cache_read: 0.5, cache_write: 0.0 };
        let provider = Provider {
            base_url: format!("{}/v1", model.url()),
            key: KEY.into(),
            headers: Default::default(),
            model: "scripted".into(),
            prices: Prices { rates, tiers: Vec::new() },
            max_output_tokens: 100_000,
            effort: None,
        };
        Self { model, provider, budget: Arc::new(Budget { left: Mutex::new(20.0), settled: Mutex::default() }) }
    }

    pub fn turn<'a>(&'a self, prompt: &'a str) -> Turn<'a> {
        static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
            let properties = json!({ "summary": { "type": "string" } });
            json!({ "type": "object", "properties": properties, "required": ["summary"], "additionalProperties": false })
        });
        let ask = Ask { prompt, schema: &SCHEMA, access: Access::Write, resume: true, agents_md: true, files: &[] };
        self.turn_of(ask)
    }

    pub fn turn_of<'a>(&'a self, ask: Ask<'a>) -> Turn<'a> {
        Turn { ask, provider: &self.provider, meter: self.budget.clone() }
    }

    /// The output of the command that Codex ran last.
    pub fn last_result(&self) -> String {
        self.model.requests().last().unwrap().latest_results().last().copied().unwrap().to_owned()
    }
}

pub async fn ask(job: &Job, turn: Turn<'_>) -> Result<Reply<Summary>, RunnerError> {
    job.turn(turn, |answer: &Summary| if answer.summary.is_empty() { Err("say something".into()) } else { Ok(()) })
        .await
}

pub struct Budget {
    pub left: Mutex<f64>,
    pub settled: Mutex<Vec<Option<Usage>>>,
}

#[async_trait]
impl Meter for Budget {
    async fn reserve(&self, least: f64, most: f64) -> Result<Reservation, String> {
        let dollars = self.left.lock().min(most);
        if dollars < least { Err("the budget is spent".into()) } else { Ok(Reservation { id: String::new(), dollars }) }
    }

    async fn settle(&self, reservation: Reservation, usage: Option<Usage>) {
        *self.left.lock() -= usage.map_or(reservation.dollars, |usage| usage.cost.total);
        self.settled.lock().push(usage);
    }
}
