//! A member, and what they do over HTTP in a thread of their own.

use pier_testkit::eventually;
use serde_json::{Value, json};

use crate::caller::{Caller, Reply};

#[derive(Clone)]
pub struct Person {
    pub id: String,
    /// Their user's id, which is also their private chat's. 0 if they are not on Telegram.
    pub telegram: i64,
    pub api: Caller,
}

impl Person {
    pub(super) async fn join(operator: &Caller, base: &str, name: &str, role: &str) -> Self {
        let (api, id) = operator.member(base, name, role).await;
        Self { id, telegram: 0, api }
    }

    pub(super) async fn on_telegram(operator: &Caller, base: &str, name: &str, role: &str) -> Self {
        let (person, path) = (Self::join(operator, base, name, role).await, format!("{base}/telegram"));
        let bot = operator.get(&path).await.ok();
        let mut users = bot["value"]["users"].as_array().unwrap().clone();
        let telegram = users.iter().filter_map(|user| user["telegramId"].as_i64()).max().unwrap_or(10) + 1;
        users.push(json!({ "telegramId": telegram, "member": person.id }));
        let value = json!({ "enabled": true, "groups": true, "users": users });
        operator.put(&path, json!({ "revision": bot["revision"], "value": value })).await.ok();
        Self { telegram, ..person }
    }

    pub fn thread(&self) -> String {
        format!("thread-of-{}", self.id)
    }

    /// The run, once it has ended.
    pub async fn say(&self, text: &str) -> Value {
        let id = self.api.post("/api/v1/runs", json!({ "prompt": text, "thread": self.thread() })).await.id();
        let has_ended = |run: &Value| !matches!(run["state"].as_str(), Some("queued" | "running"));
        eventually("a run's end", async || {
            Some(self.api.get(&format!("/api/v1/runs/{id}")).await.ok()).filter(has_ended)
        })
        .await
    }

    /// The result as JSON, or else as a string.
    pub async fn call(&self, tool: &str, arguments: Value) -> Value {
        let run = self.say(&format!("call {tool} {arguments}")).await;
        assert_eq!(run["state"], "completed", "{run}");
        serde_json::from_str(run["text"].as_str().unwrap()).unwrap_or_else(|_| run["text"].clone())
    }

    /// The pending action.
    pub async fn propose(&self, tool: &str, arguments: Value) -> Value {
        let run = self.say(&format!("call {tool} {arguments}")).await;
        let action = self.api.get(&format!("/api/v1/actions?thread={}", self.thread())).await.ok()["items"][0].take();
        assert_eq!((&action["run"], &action["state"]), (&run["id"], &json!("pending")), "{run}");
        action
    }

    pub async fn approve(&self, action: &Value) -> Reply {
        self.api.post(&format!("{}/approve", path(action)), json!({ "hash": action["hash"] })).await
    }

    /// Approves without waiting for a reply, which a crash may prevent.
    pub fn approve_and_leave(&self, action: &Value) {
        let request = self.api.request(reqwest::Method::POST, &format!("{}/approve", path(action)));
        tokio::spawn(request.body(json!({ "hash": action["hash"] }).to_string()).send());
    }

    /// As it is now.
    pub async fn action(&self, action: &Value) -> Value {
        self.api.get(&path(action)).await.ok()
    }

    pub async fn reconcile(&self, action: &Value) -> Value {
        self.api.post(&format!("{}/reconcile", path(action)), json!({})).await.ok()
    }

    /// What background work has told their thread.
    pub async fn notices(&self) -> Vec<String> {
        let notices = self.api.get(&format!("/api/v1/threads/{}/notices", self.thread())).await.ok();
        notices.as_array().unwrap().iter().map(|notice| notice["text"].as_str().unwrap().to_owned()).collect()
    }
}

fn path(action: &Value) -> String {
    format!("/api/v1/actions/{}", action["id"].as_str().unwrap())
}
