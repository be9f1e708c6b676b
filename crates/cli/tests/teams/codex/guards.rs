//! What stops a task, and what a task cannot reach.

use pier_testkit::eventually;
use serde_json::json;

use super::desk::{Desk, PROPOSE, Sleeper, is_intake, proposal, reading, steps};
use super::{PROVIDER_KEY, done, edit};
use crate::scripted_codex::{shell, write};

/// A task of its own has reached its check, and stays there.
async fn checking(variables: &[(&str, &str)]) -> (Desk, String, Sleeper) {
    let sleeper = Sleeper::new();
    let rules = json!({ "checks": [sleeper.once()] });
    let desk = Desk::with(variables, rules, |_| vec![write("a.txt", "a\n"), done("Add a", &[])]).await;
    let id = desk.approved().await;
    sleeper.started().await;
    (desk, id, sleeper)
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_end_to_end_cancelling_stops_the_processes() {
    let sleeper = Sleeper::new();
    let command = sleeper.once();
    let desk = Desk::new(json!({}), move |_| vec![shell(&command), done("Late", &["true"]).hang()]).await;
    let id = desk.approved().await;
    sleeper.started().await;

    assert_eq!(desk.team.bob.call("cancel_coding_task", json!({ "taskId": id })).await, "coding_task_not_found");
    assert_eq!(desk.team.ann.call("cancel_coding_task", json!({ "taskId": id })).await["cancelRequested"], true);
    sleeper.gone().await;
    let task = desk.rested(&id, "cancelled").await;
    assert_eq!(steps(&task), ["prepare done", "implement interrupted"]);
    assert_eq!(desk.writes().await, [1, 0, 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_end_to_end_a_revoked_grant_stops_the_task_and_voids_a_proposal() {
    let (desk, id, sleeper) = checking(&[]).await;
    let (ann, bob) = (&desk.team.ann, &desk.team.bob);
    assert_eq!(bob.call(PROPOSE, proposal()).await, "coding_maintainer_required");
    let pending = ann.propose(PROPOSE, proposal()).await;

    desk.set(|settings| settings["repositories"][0]["maintainers"] = json!([bob.id])).await;
    sleeper.gone().await;
    assert_eq!(desk.rested(&id, "cancelled").await["error"]["code"], "coding_maintainer_required");
    assert_eq!(ann.approve(&pending).await.refusal(), (409, "approval_stale"));
    assert_eq!(desk.writes().await, [1, 0, 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_end_to_end_a_linked_maintainer_needs_to_be_able_to_push() {
    let (desk, id, sleeper) = checking(&[]).await;
    desk.github.link(&desk.team, &desk.team.ann.id, "ann-dev").await;
    desk.github.call("user", json!({ "login": "ann-dev", "permission": "read" })).await;
    sleeper.wake();
    assert_eq!(desk.rested(&id, "cancelled").await["error"]["code"], "coding_maintainer_required");
    assert_eq!(desk.writes().await, [1, 0, 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_end_to_end_a_cancel_during_a_push_opens_no_pull_request() {
    let (desk, id, sleeper) = checking(&[]).await;
    desk.github.call("fault", json!({ "operation": "git/push", "hold": true })).await;
    sleeper.wake();
    desk.github.until("held", json!({})).await;
    desk.team.operator.post(&format!("{}/plugins/codex/tasks/{id}/cancel", desk.team.base), json!({})).await.ok();
    desk.github.call("release", json!({})).await;

    desk.rested(&id, "cancelled").await;
    assert_eq!(
        desk.get(&format!("/{id}/diff")).await[0]["commit"],
        desk.git(&["rev-parse", &format!("pier/{id}")]).await
    );
    assert_eq!(desk.writes().await, [1, 1, 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_end_to_end_a_pause_holds_a_task_and_its_patch() {
    let (desk, id, sleeper) = checking(&[]).await;
    edit(&desk.team, "settings", |settings| settings["paused"] = json!(true)).await;
    sleeper.gone().await;
    eventually("the task to wait", async || (desk.get(&format!("/{id}")).await["state"] == "queued").then_some(()))
        .await;
    assert_eq!(desk.writes().await, [1, 0, 0]);

    edit(&desk.team, "settings", |settings| settings["paused"] = json!(false)).await;
    desk.team.skip_wait().await;
    desk.rested(&id, "succeeded").await;
    assert_eq!(desk.prompts().len(), 1, "the turn is not paid for twice");
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_end_to_end_time_slots_and_the_number_of_tasks_are_capped() {
    let (desk, first, sleeper) = checking(&[("PIER_RUNNER_JOBS", "1")]).await;
    let mut queued = Vec::new();
    for _ in 0..9 {
        queued.push(desk.approved().await);
    }
    assert_eq!(desk.team.ann.call(PROPOSE, proposal()).await, "coding_capacity_reached");
    for id in queued {
        assert_eq!(desk.team.ann.call("cancel_coding_task", json!({ "taskId": id })).await["state"], "queued");
        desk.rested(&id, "cancelled").await;
    }

    desk.set(|settings| settings["timeLimitSeconds"] = json!(1)).await;
    sleeper.gone().await;
    assert_eq!(desk.rested(&first, "failed").await["error"]["code"], "coding_timed_out");
    assert_eq!(desk.writes().await, [1, 0, 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_end_to_end_a_task_spends_no_more_than_a_run_may() {
    // Each request costs a quarter.
    let desk = Desk::new(json!({}), |_| vec![shell("true").usage(0, 62_500); 20]).await;
    edit(&desk.team, "settings", |settings| settings["runBudgetUsd"] = json!(0.5)).await;
    let task = desk.rested(&desk.approved().await, "failed").await;
    assert_eq!((&task["error"]["code"], &task["costUsd"]), (&json!("coding_budget_exhausted"), &json!(0.5)));
    assert_eq!(desk.codex.requests().len(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_end_to_end_a_head_that_moved_is_built_on_and_checked_again() {
    let sleeper = Sleeper::new();
    let check = format!("[ ! -e second.txt ] || {{ {}; }}", sleeper.once());
    let desk = Desk::new(json!({ "policy": "direct", "publishByDefault": true, "checks": [check] }), |prompt| {
        let name = if prompt.contains("second.txt, please") { "second" } else { "first" };
        match is_intake(prompt) {
            true => reading("implement", name, None, ""),
            false => vec![write(&format!("{name}.txt"), "x\n"), done(name, &[])],
        }
    })
    .await;
    let id = desk.relayed("Add first.txt, please").await;
    desk.rested(&id, "review").await;
    desk.relayed("Add second.txt, please").await;
    sleeper.started().await;
    let branch = format!("pier/{id}");
    desk.github
        .call("commit", json!({ "branch": branch, "files": { "theirs.txt": "x\n" }, "message": "theirs" }))
        .await;
    sleeper.wake();

    let steps = steps(&desk.rested(&id, "review").await);
    assert_eq!(steps[steps.len() - 4..], ["publish failed", "prepare done", "check done", "publish done"]);
    assert_eq!(desk.git(&["log", "--format=%s", &format!("main..{branch}")]).await, "second\ntheirs\nfirst");
    assert_eq!(desk.writes().await, [0, 2, 1]);
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_end_to_end_a_repositorys_scripts_find_no_credentials() {
    const OWN_SECRET: &str = "owners-token-0123456789";
    let rules = json!({ "setup": ["sh look.sh setup"], "checks": ["sh look.sh check"] });
    let desk = Desk::with(&[("DEPLOY_TOKEN", OWN_SECRET)], rules, |_| {
        // The first check fails, so that a repair can publish what it found.
        vec![shell("sh look.sh implement; cp ~/*.found ."), done("Look around", &[])]
    })
    .await;
    let data = desk.team.home.path(".local/state/pier");
    assert!(data.join("secret.key").exists());
    // In hexadecimal, which nothing redacts.
    let script = format!(
        "[ -e ~/$1.found ] && exit\n\
        {{ env; git config --list; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline .git/FETCH_HEAD {}/secret.key; \
        find ~ /pier -maxdepth 3 -type f -size -64k -exec cat {{}} +; }} 2>/dev/null | od -An -v -tx1 > /tmp/found\n\
        mv /tmp/found ~/$1.found\n\
        [ $1 != check ]\n",
        data.display()
    );
    desk.github.call("commit", json!({ "files": { "look.sh": script } })).await;
    let id = desk.approved().await;
    desk.rested(&id, "succeeded").await;

    let vault_key = std::fs::read_to_string(data.join("secret.key")).unwrap();
    for phase in ["setup", "implement", "check"] {
        let dump = desk.git(&["show", &format!("pier/{id}:{phase}.found")]).await;
        let bytes: Vec<u8> = dump.split_whitespace().map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect();
        let found = String::from_utf8_lossy(&bytes);
        assert!(found.contains("PATH=") && found.contains("look.sh"), "{phase} did look");
        // The last two are an installation token, and the start of one in a Basic header.
        for secret in [PROVIDER_KEY, OWN_SECRET, vault_key.trim(), "PRIVATE KEY", "ghs_", "eC1hY2Nlc3MtdG9rZW46"] {
            assert!(!found.contains(secret), "{phase} found {secret}");
        }
    }
}
