//! A team with Review Bot on, where ann is the maintainer and `alice` on GitHub, and pull request 1 is open.

use std::sync::LazyLock;

use pier_testkit::{ScriptedModel, eventually};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::script::{self, BEFORE, Gate, PROPOSED};
use crate::codex::Sleeper;
use crate::github::{GithubStandIn, REPO_ID};
use crate::scripted_codex::{programs, prompt, step};
use crate::team::{Team, obedient};

#[derive(Deserialize)]
struct Examples {
    name: String,
    examples: Vec<Box<RawValue>>,
}

static EXAMPLES: LazyLock<Vec<Examples>> = LazyLock::new(|| {
    let path =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../node_modules/@octokit/webhooks-examples/api.github.com/index.json");
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
});

pub struct Bot {
    pub team: Team,
    pub github: GithubStandIn,
    pub codex: ScriptedModel,
    pub gate: Gate,
    pub sleeper: Sleeper,
}

#[derive(Clone)]
pub struct Delivery {
    pub id: String,
    pub event: &'static str,
    pub body: String,
}

impl Delivery {
    /// GitHub's own example of the event, moved to the stand-in's repository and given these fields.
    pub fn new(event: &'static str, action: &str, fields: Value) -> Self {
        let examples = &EXAMPLES.iter().find(|examples| examples.name == event).unwrap().examples;
        let mut examples = examples.iter().map(|example| serde_json::from_str::<Value>(example.get()).unwrap());
        let mut payload = examples.find(|example| example["action"] == action).unwrap();
        overlay(&mut payload, json!({"repository": {"id": REPO_ID}, "installation": {"id": 1}}));
        overlay(&mut payload, fields);
        Self { id: uuid::Uuid::now_v7().to_string(), event, body: payload.to_string() }
    }

    pub fn under_a_new_id(&self) -> Self {
        Self { id: uuid::Uuid::now_v7().to_string(), ..self.clone() }
    }
}

pub fn overlay(under: &mut Value, over: Value) {
    match (under, over) {
        (Value::Object(under), Value::Object(over)) => {
            for (key, value) in over {
                overlay(under.entry(key).or_insert(Value::Null), value);
            }
        }
        (under, over) => *under = over,
    }
}

impl Bot {
    pub async fn start() -> Self {
        Self::with(&[]).await
    }

    pub async fn with(variables: &[(&str, &str)]) -> Self {
        let programs = programs();
        let programs = programs.iter().map(|(name, value)| (*name, value.as_str()));
        let variables: Vec<_> = programs.chain(variables.iter().copied()).collect();
        let (gate, sleeper) = (Gate::default(), Sleeper::new());
        let bot = Self {
            team: Team::with(ScriptedModel::start(obedient), &variables).await,
            github: GithubStandIn::start().await,
            codex: script::codex(gate.clone(), sleeper.clone()),
            gate,
            sleeper,
        };
        bot.github.connect(&bot.team).await;
        bot.github.link(&bot.team, &bot.team.ann.id, "alice").await;
        bot.github.call("user", json!({"login": "alice", "permission": "write"})).await;
        let repository = json!({"id": REPO_ID, "maintainers": [bot.team.ann.id], "policy": "direct"});
        crate::codex::configure(&bot.team, &bot.codex, repository).await;
        bot.configure(json!({"allowFixes": true})).await.ok();

        bot.commit("main", json!({"cart.py": BEFORE})).await;
        bot.commit("mean", json!({"cart.py": PROPOSED})).await;
        bot.github.call("openPull", json!({"head": "mean", "user": "carol", "title": "Add mean"})).await;
        bot
    }

    pub fn route(&self, rest: &str) -> String {
        format!("{}/plugins/review{rest}", self.team.base)
    }

    pub async fn configure(&self, changes: Value) -> crate::caller::Reply {
        let mut repository = json!({"id": REPO_ID, "reviewer": self.team.ann.id});
        overlay(&mut repository, changes);
        let mut document = self.team.operator.get(&self.route("")).await.ok();
        document["value"] = json!({"enabled": true, "repositories": [repository]});
        self.team.operator.put(&self.route(""), document).await
    }

    /// Returns the new head.
    pub async fn commit(&self, branch: &str, files: Value) -> String {
        text(&self.github.call("commit", json!({"branch": branch, "files": files})).await["sha"]).into()
    }

    pub async fn git(&self, arguments: &[&str]) -> String {
        text(&self.github.call("git", json!({"args": arguments})).await).trim().into()
    }

    pub async fn post(&self, delivery: &Delivery, signature: &str) -> (u16, Value) {
        let request = (self.github.client.post(format!("{}/github/webhook/{}", self.team.url, self.team.id)))
            .header("content-type", "application/json")
            .header("x-github-event", delivery.event)
            .header("x-github-delivery", &delivery.id)
            .header("x-hub-signature-256", signature);
        let reply = request.body(delivery.body.clone()).send().await.unwrap();
        (reply.status().as_u16(), serde_json::from_str(&reply.text().await.unwrap()).unwrap())
    }

    /// Returns the outcome.
    pub async fn deliver(&self, delivery: &Delivery) -> Value {
        let (status, outcome) = self.post(delivery, &self.github.signature(delivery.body.as_bytes())).await;
        assert_eq!(status, 200, "{outcome}");
        outcome
    }

    /// Makes these changes to the pull request, and returns the event that tells of it.
    pub async fn pull_event(&self, action: &str, changes: Value) -> Delivery {
        let mut arguments = json!({"number": 1});
        overlay(&mut arguments, changes);
        Delivery::new("pull_request", action, json!({"pull_request": self.github.call("setPull", arguments).await}))
    }

    pub async fn announce(&self, action: &str) -> Value {
        self.deliver(&self.pull_event(action, json!({})).await).await
    }

    /// Adds a comment, by default alice's on pull request 1, and returns its event.
    pub async fn comment(&self, fields: Value) -> Delivery {
        let mut arguments = json!({"number": 1, "user": "alice"});
        overlay(&mut arguments, fields);
        let pull = self.github.call("setPull", json!({"number": arguments["number"]})).await;
        let comment = self.github.call("addComment", arguments).await;
        if comment["path"].is_string() {
            return Delivery::new(
                "pull_request_review_comment",
                "created",
                json!({"comment": comment, "pull_request": pull}),
            );
        }
        let issue = json!({
            "number": pull["number"], "title": pull["title"], "html_url": pull["html_url"],
            "pull_request": {"html_url": pull["html_url"]},
        });
        Delivery::new("issue_comment", "created", json!({"comment": comment, "issue": issue}))
    }

    pub async fn tag(&self, words: &str) -> Value {
        self.deliver(&self.comment(json!({"body": format!("@pier-test {words}")})).await).await
    }

    pub async fn task(&self, outcome: &Value) -> Value {
        let id = outcome["task"].as_str().unwrap_or_else(|| panic!("no task was queued: {outcome}"));
        self.team.operator.get(&self.route(&format!("/tasks/{id}"))).await.ok()
    }

    /// Waits for the task to rest, which it must do in this state, or with this code.
    pub async fn ends(&self, outcome: &Value, expected: &str) -> Value {
        eventually(expected, async || {
            let task = self.task(outcome).await;
            let is_active = ["queued", "working", "publishing"].contains(&text(&task["state"]));
            let is_expected = task["state"] == expected || task["error"]["code"] == expected;
            // The cause of a cancel is filled in just after it.
            let is_settled = !is_active && task["error"]["code"] != "coding_cancelled";
            assert!(is_expected || !is_settled, "expected {expected}: {task:#}");
            is_expected.then_some(task)
        })
        .await
    }

    /// Waits for the task's one comment to have these words, and returns it.
    pub async fn says(&self, outcome: &Value, words: &str) -> String {
        eventually(words, async || {
            let mut own = self.own_comments().await;
            own.retain(|body| body.ends_with(&pier_github::marker(text(&outcome["task"]))));
            assert!(own.len() <= 1, "{own:#?}");
            own.pop().filter(|body| body.contains(words))
        })
        .await
    }

    pub async fn own_comments(&self) -> Vec<String> {
        let comments = self.all("comments").await;
        let own = comments.iter().filter(|comment| comment["user"]["login"] == "pier-test[bot]");
        own.map(|comment| text(&comment["body"]).to_owned()).collect()
    }

    pub async fn all(&self, control: &str) -> Vec<Value> {
        serde_json::from_value(self.github.call(control, json!({})).await).unwrap()
    }

    pub async fn reviewed_commits(&self) -> Vec<String> {
        self.all("reviews").await.iter().map(|review| text(&review["commit_id"]).to_owned()).collect()
    }

    /// Of each turn that Codex has begun.
    pub fn prompts(&self) -> Vec<String> {
        self.codex.requests().iter().filter(|seen| step(seen) == 0).map(|seen| prompt(seen).to_owned()).collect()
    }

    pub async fn until_turn(&self, number: usize) {
        eventually("Codex's turn", async || (self.prompts().len() >= number).then_some(())).await;
    }
}

impl Drop for Bot {
    fn drop(&mut self) {
        self.gate.open();
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}

/// The JSON that ends a review's or an answer's prompt.
pub fn facts(prompt: &str) -> Value {
    serde_json::from_str(&prompt[prompt.find("\n{\n").unwrap()..]).unwrap()
}
