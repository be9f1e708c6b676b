//! The clients. Each has one conversation, and panics if it goes wrong.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use fastrand::Rng;
use parking_lot::Mutex;
use pier_testkit::block_up_to;
use serde_json::{Value, json};

use super::fleet::{CHATS, Fleet, PROCESSES};
use super::model::{Script, answer_to};
use crate::http::{PATIENCE, until_answered};

/// What [the model](super::model) is asked for, each as often as it is listed.
const KINDS: [&str; 12] =
    ["tools", "tools", "tools", "tools", "tools", "talk", "talk", "slow", "stall", "drop", "junk", "overload"];
/// The faults of a run whose guest was killed as it loaded.
const EXCUSES: [&str; 2] = ["plugin_failed", "extension_load_failed"];

pub struct Load<'a> {
    fleet: &'a Fleet,
    script: &'a Script,
    /// Each run as it was reported, with a token that can see it.
    ends: Mutex<Vec<(&'a str, Value)>>,
    tally: Mutex<BTreeMap<String, u32>>,
}

/// One workspace, through one process.
struct Client<'a> {
    fleet: &'a Fleet,
    place: usize,
    token: &'a str,
}

impl Client<'_> {
    fn send(&self, method: &str, path: &str, body: &Value) -> Value {
        until_answered(|| self.fleet.address(self.place), self.token, method, &format!("/api/v1{path}"), body).ok()
    }

    fn get(&self, path: &str) -> Value {
        self.send("GET", path, &Value::Null)
    }

    fn wait(&self, id: &str) -> Value {
        self.get(&format!("/runs/{id}?wait=true"))
    }

    fn stream(&self, id: &str) -> Value {
        block_up_to(PATIENCE, id, || {
            let events = self.get(&format!("/runs/{id}/events"));
            let data = events.as_str().unwrap().lines().filter_map(|line| line.strip_prefix("data: "));
            data.filter_map(|data| serde_json::from_str::<Value>(data).ok()).find(|event| event["type"] == "end")
        })
    }

    /// The names in the thread's prompts.
    fn prompts(&self, thread: &str) -> Vec<String> {
        let history = self.get(&format!("/threads/{thread}/history?limit=500"));
        let messages = history["entries"].as_array().unwrap().iter().map(|entry| &entry["entry"]["message"]);
        let name = |message: &Value| {
            let text = message["content"].as_str().or(message["content"][0]["text"].as_str());
            text.unwrap().split_whitespace().nth_back(1).unwrap().to_owned()
        };
        messages.filter(|message| message["role"] == "user").map(name).collect()
    }
}

impl<'a> Load<'a> {
    pub fn new(fleet: &'a Fleet, script: &'a Script) -> Self {
        Self { fleet, script, ends: Mutex::default(), tally: Mutex::default() }
    }

    /// `left` is how long the soak will go on.
    pub fn converse(&self, number: i64, mut random: Rng, left: Duration) {
        if number % 7 == 6 {
            return self.chat(number, if random.bool() { "tools" } else { "remind" });
        }
        let token = random.choice(&self.fleet.tokens).unwrap();
        let mut kinds: Vec<_> = (0..random.usize(1..=4)).map(|_| random.choice(KINDS).unwrap()).collect();
        kinds.extend((number % 200 == 0 && left > PATIENCE).then_some("silence"));
        self.thread(&Client { fleet: self.fleet, place: random.usize(..PROCESSES), token }, number, &kinds);
    }

    /// Queues the runs one behind the other, then follows each to its end.
    fn thread(&self, client: &Client<'a>, number: i64, kinds: &[&str]) {
        let thread = format!("t{number}");
        let admit = |(place, kind)| {
            let name = format!("{thread}r{place}");
            let run = json!({ "prompt": format!("{name} {kind}"), "requestId": name, "thread": thread });
            (client.send("POST", "/runs", &run)["id"].as_str().unwrap().to_owned(), name, kind)
        };
        let admitted: Vec<_> = kinds.iter().copied().enumerate().map(admit).collect();

        let mut heard = Vec::new();
        for (id, name, kind) in admitted {
            if kind == "stall" {
                let has_failed = || client.get(&format!("/runs/{id}"))["state"] == "failed";
                block_up_to(PATIENCE, &name, || (self.script.has_heard(&name) || has_failed()).then_some(()));
                client.send("POST", &format!("/runs/{id}/cancel"), &json!({}));
            }
            let run = if number % 3 == 0 { client.stream(&id) } else { client.wait(&id) };
            let code = run["error"]["code"].as_str().unwrap_or("completed");
            self.count(code);
            match (code, kind) {
                ("completed", _) => assert_eq!(run["text"], answer_to(&name), "{run}"),
                ("cancelled", "stall") | ("model_rejected", "junk") => {}
                _ => assert!(EXCUSES.contains(&code), "{name} {kind}: {run}"),
            }
            heard.extend(self.script.has_heard(&name).then_some(name));
            self.ends.lock().push((client.token, run));
        }
        assert_eq!(client.prompts(&thread), heard);
    }

    fn chat(&self, number: i64, kind: &str) {
        let (chat, name) = (1 + number % CHATS, format!("c{number}"));
        let client = Client { fleet: self.fleet, place: 0, token: &self.fleet.tokens[0] };
        self.fleet.telegram.say(chat, &format!("{name} {kind}"));
        for name in [name.clone()].into_iter().chain((kind == "remind").then(|| format!("{name}-due"))) {
            let is_answered = || self.fleet.telegram.messages(chat).iter().any(|it| it.text.trim() == answer_to(&name));
            block_up_to(PATIENCE, &name, || is_answered().then_some(()));
            let prompts = client.prompts(&format!("chat:telegram:{chat}"));
            assert_eq!(prompts.iter().filter(|it| **it == name).count(), 1, "{name} in {prompts:?}");
            self.count(if name.ends_with("-due") { "reminders" } else { "chat messages" });
        }
    }

    fn count(&self, what: &str) {
        *self.tally.lock().entry(what.into()).or_default() += 1;
    }

    pub fn check_ends_are_kept(&self) {
        for (token, reported) in self.ends.lock().iter() {
            let path = format!("/runs/{}", reported["id"].as_str().unwrap());
            let stored = Client { fleet: self.fleet, place: 0, token }.get(&path);
            assert_eq!((&stored["state"], &stored["text"]), (&reported["state"], &reported["text"]), "{stored}");
        }
    }
}

impl fmt::Display for Load<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:?}", self.tally.lock())
    }
}
