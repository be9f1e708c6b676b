//! Reminders across processes. `pier-server`'s tests cover the tool.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use pier_testkit::{Answer, Postgres, ScriptedModel, Turn, block_until};
use reqwest::Method;
use rustix::process::Signal;
use serde_json::json;

use crate::home::{Home, finish};
use crate::serve::Server;

const ON: (&str, &str) = ("PI_PLUGINS", "reminders");

/// The prompt is a number of reminders to set, the first in three seconds and the others 30 ms apart.
fn reminding() -> Home {
    Home::with_model(ScriptedModel::start(|request| match request.turns.last().unwrap() {
        Turn::User(text) => (0..text.parse().unwrap_or(0)).fold(Answer::text("Yes."), |answer, n: i64| {
            let at = Timestamp::now() + SignedDuration::from_millis(3_000 + 30 * n);
            answer.and_call("remind", json!({ "op": "add", "at": at, "text": format!("tea {n}.") }))
        }),
        _ => Answer::text(request.latest_results().concat()),
    }))
}

#[tokio::test]
async fn a_command_s_reminder_is_stored_and_fires_once_a_server_runs() {
    let home = reminding();
    let ran = finish(home.pier_run(&["--thread", "t", "1"]).envs([ON]));
    assert!(ran.answer().starts_with("Reminder r1 is set") && ran.answer().contains("`pier serve`"), "{ran:?}");

    let _server = Server::start(&home, "all", &[ON]);

    block_until(|| home.model.requests().len() == 3);
    let turns = home.model.requests().pop().unwrap().turns;
    assert!(matches!(&turns[..], [_, _, _, _, Turn::User(text)] if text.starts_with("[reminder r1, set")), "{turns:?}");
}

#[tokio::test]
async fn a_running_server_without_the_plugin_drops_a_command_s_reminder_and_says_so() {
    let home = reminding();
    let server = Server::start(&home, "all", &[("PI_PLUGINS", "")]);
    finish(home.pier_run(&["1"]).envs([ON])).answer();

    let store = pier_store::Store::open(&home.path(".local/state/pier")).unwrap();
    while store.next_timer().await.unwrap().is_some() {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }

    server.get("/healthz").await;
    assert!(server.stop(Signal::TERM).stderr.contains("reminder r1 dropped"));
    assert_eq!(home.model.requests().len(), 2);
}

#[test]
fn a_bad_zone_is_reported_and_the_server_s_applies() {
    let home = reminding();
    let ran = finish(home.pier_run(&["0"]).envs([ON, ("PI_TIMEZONE", "Mars/Olympus"), ("TZ", "Asia/Tokyo")]));

    assert!(ran.answer() == "Yes." && ran.stderr.contains("PI_TIMEZONE: cannot use \"Mars/Olympus\""), "{ran:?}");
    assert!(home.model.requests()[0].system.contains("The time zone is Asia/Tokyo."));
}

#[tokio::test]
async fn postgresql_workers_that_are_killed_at_random_lose_no_reminder_and_fire_none_twice() {
    const COUNT: usize = 100;
    let (home, database, mut random) = (reminding(), Postgres::start().unwrap(), fastrand::Rng::with_seed(5));
    let url = database.url();
    let settings = [ON, ("PIER_DATABASE_URL", &url), ("PIER_LEASE_SECONDS", "1")];
    let mut servers: Vec<_> = (0..2).map(|_| Server::start(&home, "all", &settings)).collect();
    let prompt = json!({ "prompt": COUNT.to_string(), "thread": "t", "wait": true });
    let set = servers[0].send(Method::POST, "/api/v1/runs", prompt).await.1;
    assert_eq!(set["text"].as_str().unwrap().matches("is set for").count(), COUNT, "{set}");

    let store = pier_store::Store::connect(&url, Duration::from_secs(600)).await.unwrap();
    while store.next_timer().await.unwrap().is_some() {
        tokio::time::sleep(Duration::from_millis(random.u64(..400))).await;
        servers.swap_remove(random.usize(..2)).stop(Signal::KILL);
        servers.push(Server::start(&home, "all", &settings));
    }

    servers[0].send(Method::POST, "/api/v1/runs", json!({ "prompt": "0", "thread": "t", "wait": true })).await;
    let turns = home.model.requests().pop().unwrap().turns;
    let heard: String =
        turns.iter().filter_map(|turn| if let Turn::User(text) = turn { Some(&**text) } else { None }).collect();
    let counts: Vec<_> = (0..COUNT).map(|n| heard.matches(&format!("] tea {n}.")).count()).collect();
    assert_eq!(counts, [1; COUNT]);
}
