//! A team with Codex on one repository, which Ann maintains.

use std::fs::{self, DirEntry};
use std::sync::atomic::{AtomicU32, Ordering};

use pier_testkit::{Answer, ScriptedModel, Seen, Turn, eventually};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{configure, edit};
use crate::github::{GithubStandIn, REPO_ID};
use crate::scripted_codex::{self, answer};
use crate::team::{Person, Team};

pub const PROPOSE: &str = "propose_coding_task";
const BRIEFING: &str = "For the Codex tools.";

pub struct Desk {
    pub team: Team,
    pub github: GithubStandIn,
    pub codex: ScriptedModel,
}

impl Desk {
    /// `rules` are the repository's. `script` gives Codex's steps for a prompt.
    pub async fn new(rules: Value, script: impl Fn(&str) -> Vec<Answer> + Send + Sync + 'static) -> Self {
        Self::with(&[], rules, script).await
    }

    pub async fn with(
        variables: &[(&str, &str)],
        mut rules: Value,
        script: impl Fn(&str) -> Vec<Answer> + Send + Sync + 'static,
    ) -> Self {
        let programs = scripted_codex::programs();
        let programs = programs.iter().map(|(name, value)| (*name, value.as_str()));
        let variables: Vec<_> = programs.chain(variables.iter().copied()).collect();
        let team = Team::with(ScriptedModel::start(relay), &variables).await;
        let (github, codex) = (GithubStandIn::start().await, scripted_codex::model(script));
        github.connect(&team).await;
        (rules["id"], rules["maintainers"]) = (json!(REPO_ID), json!([team.ann.id]));
        configure(&team, &codex, rules).await;
        Self { team, github, codex }
    }

    /// Has Ann propose and approve a task, and returns its id.
    pub async fn approved(&self) -> String {
        let action = self.team.ann.propose(PROPOSE, proposal()).await;
        let action = self.team.ann.approve(&action).await.ok();
        assert_eq!(action["result"], json!({ "taskId": action["id"] }), "{action}");
        action["id"].as_str().unwrap().into()
    }

    /// Has Ann say something that the chat's model passes to Codex, and returns the task's id.
    pub async fn relayed(&self, text: &str) -> String {
        let result = outcome(&self.team.ann, text).await;
        result["taskId"].as_str().unwrap_or_else(|| panic!("{result}")).into()
    }

    /// `path` is under the built-in's tasks.
    pub async fn get(&self, path: &str) -> Value {
        self.team.operator.get(&format!("{}/plugins/codex/tasks{path}", self.team.base)).await.ok()
    }

    /// Waits for the task to rest, which it must do in this state.
    pub async fn rested(&self, id: &str, state: &str) -> Value {
        let is_active = |task: &Value| {
            ["queued", "creating_issue", "working", "publishing"].iter().any(|active| task["state"] == *active)
        };
        let path = format!("/{id}");
        let task =
            eventually("the task to rest", async || Some(self.get(&path).await).filter(|it| !is_active(it))).await;
        assert_eq!(task["state"], state, "{task:#}");
        task
    }

    pub async fn set(&self, change: impl FnOnce(&mut Value)) {
        edit(&self.team, "plugins/codex", change).await;
    }

    pub async fn git(&self, arguments: &[&str]) -> String {
        self.github.call("git", json!({ "args": arguments })).await.as_str().unwrap().trim().into()
    }

    pub async fn all(&self, control: &str) -> Vec<Value> {
        serde_json::from_value(self.github.call(control, json!({})).await).unwrap()
    }

    /// How many requests GitHub has had to create an issue, to push and to open a pull request.
    pub async fn writes(&self) -> [usize; 3] {
        let requests = self.all("requests").await;
        ["issues/create", "git/push", "pulls/create"]
            .map(|operation| requests.iter().filter(|request| request["operation"] == operation).count())
    }

    pub fn prompts(&self) -> Vec<String> {
        let requests = self.codex.requests();
        let firsts = requests.iter().filter(|seen| scripted_codex::step(seen) == 0);
        firsts.map(|seen| scripted_codex::prompt(seen).to_owned()).collect()
    }
}

pub fn proposal() -> Value {
    json!({ "repositoryId": REPO_ID, "title": "Add a greeting", "body": "Put hello in greeting.txt." })
}

/// The result of the tool that the chat's model called for these words: JSON, or a fault's code.
pub async fn outcome(person: &Person, text: &str) -> Value {
    let run = person.say(text).await;
    let text = run["text"].as_str().unwrap_or_else(|| panic!("{run}"));
    serde_json::from_str(text).unwrap_or_else(|_| text.into())
}

pub fn is_intake(prompt: &str) -> bool {
    prompt.contains("Decide what the maintainer wants")
}

/// Ends an intake turn.
pub fn reading(intent: &str, evidence: &str, publish_request: Option<&str>, reply: &str) -> Vec<Answer> {
    vec![answer(json!({ "intent": intent, "evidence": evidence, "publishRequest": publish_request, "reply": reply }))]
}

pub fn question(text: &str) -> Answer {
    answer(json!({ "question": text, "summary": "", "title": "", "body": "", "checks": [] }))
}

/// Each step as "phase outcome".
pub fn steps(task: &Value) -> Vec<String> {
    let shown = |step: &Value| format!("{} {}", step["phase"].as_str().unwrap(), step["outcome"].as_str().unwrap());
    task["steps"].as_array().unwrap().iter().map(shown).collect()
}

/// The chat's model. It obeys `call TOOL JSON`, in which `$CURRENT` and `$EARLIER` are messages' ids. Other words it
/// passes to the conversation's latest task, or to a new one. It answers with the tool's result.
fn relay(seen: &Seen) -> Answer {
    if let Some(result) = seen.latest_results().last() {
        return Answer::text(*result);
    }
    let texts = seen.turns.iter().rev().map_while(|turn| if let Turn::User(text) = turn { Some(text) } else { None });
    let lines: Vec<&str> = Vec::from_iter(texts).into_iter().rev().flat_map(|text| text.lines()).collect();
    let briefing = lines.iter().rposition(|line| line.contains(BRIEFING)).map(|at| lines[at + 1]);
    let briefing: Value = briefing.map(|json| serde_json::from_str(json).unwrap()).unwrap_or_default();
    let [current, earlier] = [0, 1].map(|at| briefing["messages"][at]["id"].as_str().unwrap_or("none"));

    if let Some((tool, arguments)) = lines.iter().rev().find_map(|line| line.strip_prefix("call ")?.split_once(' '))
        && let Ok(arguments) =
            serde_json::from_str(&arguments.replace("$CURRENT", current).replace("$EARLIER", earlier))
    {
        return Answer::call(tool, arguments);
    }
    match briefing["tasks"][0]["taskId"].as_str() {
        Some(task) => Answer::call("send_development_input", json!({ "taskId": task, "sourceId": current })),
        None => Answer::call("start_development_task", json!({ "repositoryId": REPO_ID, "sourceIds": [current] })),
    }
}

/// A `sleep` that no other test has, so that its process can be told from the others.
#[derive(Clone)]
pub struct Sleeper(String);

impl Sleeper {
    pub fn new() -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        Self(format!("600.{}0{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed)))
    }

    pub fn command(&self) -> String {
        format!("sleep {}", self.0)
    }

    /// A shell command that sleeps the first time that a task runs it.
    pub fn once(&self) -> String {
        format!("[ -e ~/{0} ] || {{ touch ~/{0}; sleep {0}; true; }}", self.0)
    }

    pub async fn started(&self) {
        eventually("the command to start", async || self.process()).await;
    }

    pub async fn gone(&self) {
        eventually("the command to be stopped", async || self.process().is_none().then_some(())).await;
    }

    /// Ends the sleep, and so lets the command succeed.
    pub fn wake(&self) {
        kill_process(self.process().unwrap(), Signal::KILL).unwrap();
    }

    fn process(&self) -> Option<Pid> {
        let command = format!("sleep\0{}\0", self.0);
        let is_it = |it: &DirEntry| fs::read(it.path().join("cmdline")).is_ok_and(|line| line == command.as_bytes());
        Pid::from_raw(fs::read_dir("/proc").unwrap().flatten().find(is_it)?.file_name().to_str()?.parse().ok()?)
    }
}
