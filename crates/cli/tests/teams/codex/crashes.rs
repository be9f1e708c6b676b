use std::process::Command;

use pier_testkit::{Postgres, eventually};
use serde_json::json;

use super::desk::{Desk, Sleeper, steps};
use super::done;
use crate::scripted_codex::{shell, write};

/// Git waits to read its ignore rules from a pipe that nobody writes to.
const STALL_EXPORT_ONCE: &str = "[ -e ~/exported ] || { touch ~/exported; mkfifo .gitignore; }";

impl Desk {
    async fn crash_in_request(&self, operation: &str) {
        assert_eq!(self.github.until("held", json!({})).await, json!([operation]));
        self.team.kill();
        self.github.call("release", json!({ "drop": true })).await;
        self.team.restart().await;
    }

    async fn hold(&self, operation: &str, when: &str) {
        self.github.call("fault", json!({ "operation": operation, "when": when, "hold": true })).await;
    }

    async fn crash_in_command(&self, sleeper: &Sleeper) {
        sleeper.started().await;
        self.team.kill();
        sleeper.gone().await;
        self.team.restart().await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_end_to_end_a_kill_in_every_phase_gives_one_issue_one_push_and_one_pull_request() {
    let [setup, implement, check] = [(); 3].map(|()| Sleeper::new());
    let slow = implement.once();
    let desk = Desk::new(json!({ "setup": [setup.once()], "checks": [check.once()] }), move |_| {
        vec![shell(&format!("echo hello >> greeting.txt; {slow}; {STALL_EXPORT_ONCE}")), done("Greet", &[])]
    })
    .await;
    let holds = [("issues/create", "after"), ("git/fetch", "before"), ("git/push", "after"), ("pulls/create", "after")];
    for (operation, when) in holds {
        desk.hold(operation, when).await;
    }
    let id = desk.approved().await;

    desk.crash_in_request("issues/create").await;
    desk.crash_in_request("git/fetch").await;
    desk.crash_in_command(&setup).await;
    desk.crash_in_command(&implement).await;
    let is_exporting = async || steps(&desk.get(&format!("/{id}")).await).pop().filter(|it| it == "export running");
    eventually("the export", is_exporting).await;
    desk.team.restart().await;
    desk.crash_in_command(&check).await;
    desk.crash_in_request("git/push").await;
    desk.crash_in_request("pulls/create").await;

    let task = desk.rested(&id, "succeeded").await;
    let steps = steps(&task);
    let cut_off: Vec<_> = steps.iter().filter_map(|step| step.strip_suffix(" interrupted")).collect();
    assert_eq!(cut_off, ["prepare", "setup", "implement", "export", "check", "publish"]);
    assert_eq!(desk.writes().await, [1, 1, 1]);
    assert_eq!(task["issue"]["number"], desk.all("issues").await[0]["number"]);
    assert_eq!(task["pull"]["number"], desk.all("pulls").await[0]["number"]);
    assert_eq!(desk.git(&["show", &format!("pier/{id}:greeting.txt")]).await, "hello");
    assert_eq!(desk.team.ann.notices().await.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_end_to_end_a_push_that_was_lost_is_repeated_and_a_pull_request_never_is() {
    let desk = Desk::new(json!({}), |_| vec![write("a.txt", "a\n"), done("Add a", &["true"])]).await;
    desk.github.call("fault", json!({ "operation": "issues/create", "rateLimit": true })).await;
    desk.hold("git/push", "before").await;
    desk.hold("pulls/create", "before").await;
    let id = desk.approved().await;
    desk.crash_in_request("git/push").await;
    desk.crash_in_request("pulls/create").await;
    assert!(desk.team.skip_waits().await <= 8_000, "earlier setbacks do not stretch the looks");

    assert_eq!(desk.rested(&id, "unknown").await["error"]["code"], "coding_outcome_unknown");
    assert_eq!(desk.writes().await, [2, 2, 1]);
    assert_eq!((desk.all("issues").await.len(), desk.all("pulls").await.len()), (1, 0));
    assert_eq!(desk.git(&["rev-list", "--count", &format!("main..pier/{id}")]).await, "1");
    assert!(desk.team.ann.notices().await[0].contains("cannot tell"));
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_end_to_end_on_postgresql_a_worker_without_the_tasks_folder_takes_over() {
    let (database, sleeper) = (Postgres::start().unwrap(), Sleeper::new());
    let variables = [("PIER_DATABASE_URL", &*database.url())];
    let rules = json!({ "checks": ["test -f a.txt", sleeper.once()] });
    let desk = Desk::with(&variables, rules, |_| vec![write("a.txt", "a\n"), done("Add a", &[])]).await;
    let id = desk.approved().await;
    sleeper.started().await;
    desk.team.kill();
    sleeper.gone().await;
    std::fs::remove_dir_all(desk.team.data("cache/jobs")).unwrap();
    let end_lease = [&database.url(), "-qXc", "UPDATE processes SET lease_ms = 0"];
    assert!(Command::new("psql").args(end_lease).status().unwrap().success());
    desk.team.restart().await;
    sleeper.started().await;
    sleeper.wake();

    desk.rested(&id, "succeeded").await;
    assert_eq!((desk.writes().await, desk.prompts().len()), ([1, 1, 1], 1));
    assert_eq!(desk.git(&["show", &format!("pier/{id}:a.txt")]).await, "a");
}
