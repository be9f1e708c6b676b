use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use pier_testkit::{Answer, ScriptedModel, Seen, Turn, Wire};
use serde_json::{Value, json};

use crate::home::{Home, PIER};
use crate::http::{Reply, exchange};

pub const OWNER_TOKEN: &str = "token-of-the-default-owner";

/// A service with an operator who is logged in.
pub struct Deployment {
    pub home: Home,
    pub process: Child,
    pub address: String,
    operator: String,
}

pub struct Workspace<'d> {
    pier: &'d Deployment,
    pub id: String,
    /// The header of one of its owners.
    owner: String,
}

/// A prompt is a list of calls, which the model makes one after another. It answers with their results.
pub fn obey(seen: &Seen) -> Answer {
    let prompt = seen.turns.iter().rev().find_map(|turn| if let Turn::User(text) = turn { Some(text) } else { None });
    let (calls, results): (Vec<(String, Value)>, _) =
        (serde_json::from_str(prompt.unwrap()).unwrap(), seen.latest_results());
    match calls.get(results.len()) {
        Some((tool, arguments)) => Answer::call(tool, arguments.clone()),
        None => Answer::text(format!("[{}]", results.join("|"))),
    }
}

pub fn obedient_home() -> Home {
    let home = Home::with_model(ScriptedModel::start(obey));
    std::fs::create_dir(home.path("tmp")).unwrap();
    home
}

/// An extension with one tool, whose result is the JavaScript `expression`.
pub fn extension(preamble: &str, tool: &str, expression: &str) -> String {
    let template = include_str!("../fixtures/one-tool.txt");
    template.replace("PREAMBLE", preamble).replace("NAME", tool).replace("EXPRESSION", expression)
}

impl Deployment {
    pub fn start(home: Home, variables: &[(&str, &str)]) -> Self {
        Self::start_program(PIER, home, variables)
    }

    pub fn start_program(program: &str, home: Home, variables: &[(&str, &str)]) -> Self {
        let mut command = home.command(program);
        command.args(["serve", "--listen", "127.0.0.1:0"]).stderr(Stdio::inherit());
        command.env("PIER_API_TOKEN", OWNER_TOKEN).env("TMPDIR", home.path("tmp"));
        let mut process =
            command.env("PATH", std::env::var_os("PATH").unwrap()).envs(variables.iter().copied()).spawn().unwrap();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut last_words = lines.map(|line| line.unwrap().rsplit([' ', '/']).next().unwrap().to_owned());
        let (address, token) = (last_words.next().unwrap(), last_words.next().unwrap());

        let mut pier = Self { home, process, operator: format!("Origin: http://{address}"), address };
        let login = pier.admin(
            "POST",
            "/setup",
            &json!({ "token": token, "name": "first", "password": "a long enough password" }),
        );
        let cookie = login.head.split("set-cookie: ").nth(1).unwrap().split(';').next().unwrap().to_owned();
        pier.operator +=
            &format!("\r\nCookie: {cookie}\r\nX-CSRF-Token: {}", login.ok()["csrfToken"].as_str().unwrap());
        pier
    }

    pub fn send(&self, headers: &str, method: &str, path: &str, body: &Value) -> Reply {
        exchange(&self.address, headers, method, path, body).unwrap()
    }

    fn admin(&self, method: &str, path: &str, body: &Value) -> Reply {
        self.send(&self.operator, method, &format!("/api/admin{path}"), body)
    }

    pub fn default_workspace(&self) -> Workspace<'_> {
        Workspace {
            pier: self,
            id: pier_store::DEFAULT_WORKSPACE.into(),
            owner: format!("Authorization: Bearer {OWNER_TOKEN}"),
        }
    }

    /// With the scripted model.
    pub fn tenant(&self, name: &str) -> Workspace<'_> {
        let id = self.admin("POST", "/workspaces", &json!({ "name": name })).ok()["id"].as_str().unwrap().to_owned();
        let owner = format!("{}\r\nX-Pier-Workspace: {id}", self.operator);
        let (tenant, provider) = (Workspace { pier: self, id, owner }, Wire::Anthropic.provider());
        let mut config = self.home.model.models_json()["providers"][provider].take();
        let key = config.as_object_mut().unwrap().remove("apiKey");
        let value = json!({ "model": Wire::Anthropic.model(), "providers": { provider: config } });
        tenant.admin("PUT", "/model", &json!({ "revision": 0, "value": value })).ok();
        tenant.admin("PUT", &format!("/keys/{provider}"), &json!({ "key": key })).ok();
        tenant
    }

    /// An enabled entry for a file in the home folder.
    pub fn entry(&self, id: &str, file: &str, tools: &[&str]) -> Value {
        json!({ "id": id, "version": "1", "path": self.home.path(file), "tools": tools, "enabled": true })
    }
}

impl Drop for Deployment {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

impl Workspace<'_> {
    pub fn admin(&self, method: &str, path: &str, body: &Value) -> Reply {
        self.pier.admin(method, &format!("/workspaces/{}{path}", self.id), body)
    }

    pub fn get(&self, path: &str) -> Value {
        self.admin("GET", path, &Value::Null).ok()
    }

    pub fn save(&self, value: Value) -> Reply {
        self.admin("PUT", "/plugins", &json!({ "revision": self.get("/plugins")["revision"], "value": value }))
    }

    #[track_caller]
    pub fn register(&self, plugins: &[&Value]) {
        self.save(json!({ "plugins": plugins })).ok();
    }

    /// The results of the calls, or the code that the run failed with.
    pub fn run(&self, thread: Option<&str>, calls: Value) -> String {
        let request = json!({ "prompt": calls.to_string(), "thread": thread, "wait": true });
        let run = self.pier.send(&self.owner, "POST", "/api/v1/runs", &request).ok();
        assert!(!run.to_string().contains("private words"), "{run}");
        run["error"]["code"].as_str().or(run["text"].as_str()).unwrap().to_owned()
    }

    pub fn call(&self, tool: &str) -> String {
        self.run(None, json!([[tool, {}]]))
    }
}

pub fn with(entry: &Value, fields: Value) -> Value {
    let mut entry = entry.clone();
    entry.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    entry
}
