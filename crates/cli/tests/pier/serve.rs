//! `pier serve` as a process, with real extensions. `pier-server`'s tests cover the routes in depth.

use std::io::{BufRead, BufReader};
use std::process::Child;

use pier_config::Env;
use pier_testkit::{Answer, ScriptedModel, Seen, block_until};
use reqwest::Method;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::home::{Home, PIER, Ran, finish, finish_with_input, repository, stop};

const TOKEN: &str = "token-of-the-default-owner";

pub struct Server {
    process: Option<Child>,
    url: String,
}

impl Server {
    pub fn start(home: &Home, role: &str, variables: &[(&str, &str)]) -> Self {
        let mut command = home.command(PIER);
        command.args(["serve", "--listen", "127.0.0.1:0", "--role", role]).env("PIER_API_TOKEN", TOKEN);
        command.env("PI_PLUGINS", repository("crates/cli/tests/pier/fixtures/asking.ts"));
        let mut process = command.envs(variables.iter().copied()).spawn().unwrap();
        let greeting = BufReader::new(process.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self { url: greeting.strip_prefix("Listening on ").unwrap().into(), process: Some(process) }
    }

    pub async fn send(&self, method: Method, path: &str, body: Value) -> (u16, Value) {
        let http = pier_model::http_client(&Env::default(), &self.url.parse().unwrap(), |client| client).await.unwrap();
        let request = http.request(method, format!("{}{path}", self.url)).bearer_auth(TOKEN).body(body.to_string());
        let response = request.send().await.unwrap();
        (response.status().as_u16(), serde_json::from_str(&response.text().await.unwrap()).unwrap_or_default())
    }

    pub async fn get(&self, path: &str) -> (u16, Value) {
        self.send(Method::GET, path, Value::Null).await
    }

    pub async fn count_in(&self, thread: &str) -> Value {
        let request = json!({ "prompt": "a private prompt", "thread": thread, "wait": true });
        self.send(Method::POST, "/api/v1/runs", request).await.1["text"].take()
    }

    /// Waits for an open question of the run.
    pub async fn question(&self, run: &str) -> Value {
        loop {
            let question = self.get(run).await.1["questions"][0].clone();
            if !question.is_null() {
                return question;
            }
        }
    }

    pub fn stop(mut self, signal: Signal) -> Ran {
        stop(self.process.take().unwrap(), signal)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.take().map(|process| stop(process, Signal::KILL));
    }
}

pub fn counting_home() -> Home {
    Home::with_model(ScriptedModel::start(|request: &Seen| match request.latest_results()[..] {
        [] => Answer::call("count", json!({})),
        [.., result] => Answer::text(result),
    }))
}

#[tokio::test]
async fn a_thread_keeps_its_extension_s_state_until_it_must_make_room_or_the_server_stops() {
    let home = counting_home();
    let server = Server::start(&home, "all", &[("PIER_OPEN_THREADS", "1"), ("PI_LOG_LEVEL", "debug")]);

    assert_eq!([server.count_in("a").await, server.count_in("a").await, server.count_in("b").await], ["1", "2", "1"]);
    block_until(|| home.read("work/lifecycle").contains("stop"));
    let ran = server.stop(Signal::TERM);

    assert_eq!((ran.status, home.read("work/lifecycle").as_str()), (Some(0), "start\nstart\nstop at 2\nstop at 1\n"));
    let lines: Vec<Value> = ran.stderr.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(lines.iter().filter(|line| line["message"] == "The run completed").count(), 3);
    assert!(["private", TOKEN, ScriptedModel::API_KEY].iter().all(|text| !ran.stderr.contains(text)), "{ran:?}");
}

#[tokio::test]
async fn a_thread_outlives_a_new_member_and_is_closed_when_its_budget_changes() {
    let home = counting_home();
    let server = Server::start(&home, "all", &[]);
    let workspace = format!("/api/admin/workspaces/{}", pier_store::DEFAULT_WORKSPACE);
    server.count_in("a").await;

    let member = json!({ "name": "ann", "role": "member" });
    assert_eq!(server.send(Method::POST, &format!("{workspace}/members"), member).await.0, 201);
    assert_eq!(server.count_in("a").await, "2");

    let settings = json!({ "revision": 0, "value": { "runBudgetUsd": 5 } });
    assert_eq!(server.send(Method::PUT, &format!("{workspace}/settings"), settings).await.0, 200);
    block_until(|| home.read("work/lifecycle").contains("stop at 2"));
}

#[tokio::test]
async fn a_worker_s_question_is_answered_through_another_process() {
    let home = counting_home();
    let (api, worker) = (Server::start(&home, "api", &[]), Server::start(&home, "worker", &[]));
    assert_eq!((worker.get("/healthz").await.0, worker.get("/api/v1/runs").await.0), (200, 404));
    let started = api.send(Method::POST, "/api/v1/runs", json!({ "prompt": "p", "questions": true })).await.1;
    let run = format!("/api/v1/runs/{}", started["id"].as_str().unwrap());

    let question = api.question(&run).await;

    assert_eq!((&question["kind"], &question["options"]), (&json!("select"), &json!(["10", "20"])));
    let path = format!("{run}/questions/{}", question["id"].as_str().unwrap());
    for (answer, status) in [(json!(true), 400), (json!("30"), 400), (json!("20"), 204), (json!("10"), 404)] {
        assert_eq!(api.send(Method::POST, &path, json!({ "answer": answer })).await.0, status, "{answer}");
    }
    assert_eq!(api.get(&format!("{run}?wait=true")).await.1["text"], "20");
}

#[tokio::test]
async fn a_killed_server_s_run_is_finished_by_the_next_without_repeating_its_call() {
    let home = counting_home();
    let server = Server::start(&home, "all", &[]);
    let started = server.send(Method::POST, "/api/v1/runs", json!({ "prompt": "p", "questions": true })).await.1;
    let run = format!("/api/v1/runs/{}", started["id"].as_str().unwrap());
    server.question(&run).await;

    server.stop(Signal::KILL);

    let ended = Server::start(&home, "all", &[]).get(&format!("{run}?wait=true")).await.1;
    assert!(ended["text"].as_str().unwrap().starts_with("This call was interrupted."), "{ended}");
}

#[tokio::test]
async fn a_broken_extension_is_reported_once_and_the_others_load() {
    let home = counting_home();
    home.write("work/broken.ts", "export default () => { throw new Error('no good'); };");
    let plugins = format!("./broken.ts,{}", repository("crates/cli/tests/pier/fixtures/asking.ts"));
    let server = Server::start(&home, "all", &[("PI_PLUGINS", &plugins)]);

    assert_eq!([server.count_in("a").await, server.count_in("b").await], ["1", "1"]);

    let log = server.stop(Signal::INT).stderr;
    assert_eq!((log.matches("plugin_problem").count(), log.matches("no good").count()), (1, 1), "{log}");
}

#[tokio::test]
async fn health_answers_and_runs_wait_while_a_factory_does_not_return() {
    let home = counting_home();
    home.write("work/stuck.ts", "export default () => new Promise(() => {});");
    let server = Server::start(&home, "all", &[("PI_PLUGINS", "./stuck.ts"), ("PIER_SHUTDOWN_SECONDS", "0")]);

    assert_eq!(server.send(Method::POST, "/api/v1/runs", json!({ "prompt": "p" })).await.0, 200);
    assert_eq!(server.get("/healthz").await, (200, json!({ "status": "ok" })));

    assert_eq!((server.stop(Signal::TERM).status, home.model.requests().len()), (Some(0), 0));
}

#[test]
fn a_bad_address_or_setting_is_refused_at_the_start() {
    let home = counting_home();
    let serve = |listen, name, value| finish(home.command(PIER).args(["serve", "--listen", listen]).env(name, value));

    assert!(serve("no port", "PI_LOG_LEVEL", "warn").failure().starts_with("cannot listen on no port"));
    for name in ["PI_LOG_LEVEL", "PIER_WORKER_RUNS", "PIER_SHUTDOWN_SECONDS", "PIER_TOOL_TIMEOUT", "PI_THINKING"] {
        assert!(serve("127.0.0.1:0", name, "-1").refusal().contains(name));
    }
}

#[tokio::test]
async fn a_login_applies_without_a_restart_and_a_renewal_closes_no_thread() {
    let home = counting_home();
    let mut models = home.model.models_json();
    models["providers"]["scripted-anthropic"]["apiKey"] = "$UNSET_KEY".into();
    home.write(".pi/agent/models.json", &models.to_string());
    let server = Server::start(&home, "all", &[]);
    let request = json!({ "prompt": "hi", "thread": "a", "wait": true });
    assert_eq!(server.send(Method::POST, "/api/v1/runs", request).await.1["error"]["code"], "model_key_missing");
    let oauth = |token: &str| json!({ "type": "oauth", "access": token, "refresh": token, "expires": 0 });
    home.write(".pi/agent/auth.json", &json!({ "other": oauth("the-first-token") }).to_string());

    let login = finish_with_input(home.command(PIER).args(["login", "scripted-anthropic"]), ScriptedModel::API_KEY);

    assert_eq!((login.status, server.count_in("a").await), (Some(0), json!("1")), "{login:?}");
    let mut logins: Value = serde_json::from_str(&home.read(".pi/agent/auth.json")).unwrap();
    logins["other"] = oauth("the-renewed-token");
    for (text, count) in [(logins.to_string(), "2"), (String::new(), "3"), ("{ broken".into(), "4")] {
        home.write(".pi/agent/auth.json", &text);
        assert_eq!(server.count_in("a").await, count);
    }
}

#[tokio::test]
async fn a_run_answers_what_a_timer_of_no_delay_sends_as_the_agent_ends() {
    let home = Home::with_model(ScriptedModel::start(|request: &Seen| Answer::text(request.turns.len().to_string())));
    home.write(
        "work/follow.ts",
        "let sent = 0;
         export default (pi) => pi.on('agent_end', () => { if (sent++ < 2) setTimeout(() => pi.sendUserMessage('more')) })",
    );
    let server = Server::start(&home, "all", &[("PI_PLUGINS", "./follow.ts")]);

    assert_eq!(server.count_in("a").await, "5");
}
