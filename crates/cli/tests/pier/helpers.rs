//! Helpers across kills, and beside extensions. `pier-server`'s tests cover the rest.

use std::sync::atomic::{AtomicBool, Ordering};

use pier_testkit::{Answer, ScriptedModel, Seen, Turn, Wire, block_until};
use reqwest::Method;
use rustix::process::Signal;
use serde_json::json;

use crate::home::{Home, finish, repository, stop};
use crate::serve::Server;

const ON: (&str, &str) = ("PI_PLUGINS", "helpers");

fn is_helper(request: &Seen) -> bool {
    request.tools.iter().all(|tool| tool.name != "helper")
}

/// The main agent hands one call to a helper. With `stalls`, the first request after that call never ends.
fn delegating(tool: &'static str, stalls: bool) -> Home {
    let stalls = AtomicBool::new(stalls);
    Home::with_model(ScriptedModel::start(move |request| match (is_helper(request), &request.latest_results()[..]) {
        (false, []) => Answer::call("helper", json!({ "task": "the task" })),
        (false, [.., result]) => Answer::text(format!("It says {result}")),
        (true, []) => Answer::call(tool, json!({ "command": "echo rang >> effects; echo -n done" })),
        (true, _) if stalls.swap(false, Ordering::Relaxed) => Answer::text("never").hang(),
        (true, [.., result]) => Answer::text(*result),
    }))
}

fn assert_the_same_helper_went_on(home: &Home) {
    let requests = home.model.requests();
    assert_eq!((requests.len(), home.read("work/effects").as_str()), (5, "rang\n"));
    assert_eq!((requests[3].turns.len(), &requests[3].turns[0]), (3, &Turn::User("the task".into())));
}

#[test]
fn a_command_s_helper_goes_on_after_a_kill() {
    let home = delegating("bash", true);
    let first = home.pier_run(&["--thread", "t", "go"]).envs([ON]).spawn().unwrap();
    block_until(|| home.model.requests().len() == 3);
    stop(first, Signal::KILL);

    assert_eq!(finish(home.pier_run(&["--thread", "t"]).envs([ON])).answer(), "It says done");
    assert_the_same_helper_went_on(&home);
}

#[tokio::test]
async fn a_server_s_helper_goes_on_after_a_kill() {
    let home = delegating("bash", true);
    let server = Server::start(&home, "all", &[ON]);
    let run = server.send(Method::POST, "/api/v1/runs", json!({ "prompt": "go" })).await.1;
    block_until(|| home.model.requests().len() == 3);
    server.stop(Signal::KILL);

    let path = format!("/api/v1/runs/{}?wait=true", run["id"].as_str().unwrap());
    assert_eq!(Server::start(&home, "all", &[ON]).get(&path).await.1["text"], "It says done");
    assert_the_same_helper_went_on(&home);
}

#[tokio::test]
async fn a_helper_has_its_own_extensions_whose_questions_reach_the_person() {
    let home = delegating("count", false);
    let plugins = format!("helpers,{}", repository("crates/cli/tests/pier/fixtures/asking.ts"));
    let server = Server::start(&home, "all", &[("PI_PLUGINS", &plugins)]);
    let started = json!({ "prompt": "go", "thread": "t", "questions": true });
    let run =
        format!("/api/v1/runs/{}", server.send(Method::POST, "/api/v1/runs", started).await.1["id"].as_str().unwrap());

    let path = format!("{run}/questions/{}", server.question(&run).await["id"].as_str().unwrap());
    server.send(Method::POST, &path, json!({ "answer": "20" })).await;

    assert_eq!(server.get(&format!("{run}?wait=true")).await.1["text"], "It says 20");
    assert_eq!(home.read("work/lifecycle"), "start\nstart\nstop at 20\n");
}

#[test]
fn four_looping_helpers_and_a_restart_stay_within_their_parent_s_budget() {
    let stalls = AtomicBool::new(true);
    let home = Home::with_model(ScriptedModel::start(move |request| {
        let answer = match is_helper(request) {
            true if stalls.swap(false, Ordering::Relaxed) => Answer::text("never").hang(),
            true => Answer::call("bash", json!({ "command": "true" })),
            false => {
                (0..4).fold(Answer::default(), |answer, n| answer.and_call("helper", json!({ "task": format!("{n}") })))
            }
        };
        answer.usage(0, 1_000)
    }));
    // $0.30 a request.
    let mut models = home.model.models_json();
    let model = &mut models["providers"][Wire::Anthropic.provider()]["models"][0];
    (model["cost"], model["maxTokens"]) =
        (json!({ "input": 0, "output": 300, "cacheRead": 0, "cacheWrite": 0 }), json!(1_000));
    model["reasoning"] = json!(false);
    home.write(".pi/agent/models.json", &models.to_string());
    let settings = [ON, ("PIER_RUN_BUDGET_USD", "1.00")];

    let first = home.pier_run(&["--thread", "t", "go"]).envs(settings).spawn().unwrap();
    block_until(|| home.model.requests().len() >= 2);
    stop(first, Signal::KILL);
    let ran = finish(home.pier_run(&["--thread", "t"]).envs(settings));

    assert!(home.model.requests().len() <= 3);
    let last = ran.stderr.lines().last().unwrap();
    assert!(ran.status == Some(1) && ran.stdout.is_empty() && last.contains("budget of $1 "), "{ran:#?}");
}
