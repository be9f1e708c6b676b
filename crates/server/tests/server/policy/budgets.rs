use std::sync::atomic::{AtomicUsize, Ordering};

use pier_testkit::{Answer, ScriptedModel, Seen, until};
use serde_json::{Value, json};

use super::team::{Team, begin, call, ended, obedient_model, run};

/// It never answers. A reply costs $0.30, or less where its allowance is smaller.
fn looping(seen: &Seen) -> Answer {
    Answer::call("again", json!({})).usage(0, seen.max_tokens.unwrap().min(20_000))
}

#[tokio::test]
async fn a_looping_model_stays_within_its_budget_across_a_restart() {
    let count = AtomicUsize::new(0);
    let hangs_once =
        move |seen: &Seen| if count.fetch_add(1, Ordering::SeqCst) == 1 { looping(seen).hang() } else { looping(seen) };
    let team = Team::new(ScriptedModel::start(hangs_once)).await;
    let first = team.start().await;
    team.configure(&first, json!({ "runBudgetUsd": 1.0 })).await;
    let id = begin(&team.owner(&first), "loop", json!([])).await;
    team.until_requests(2).await;
    assert_eq!(team.owner(&first).get("/api/v1/usage").await.ok()["totals"]["reservedCalls"], 1);

    first.kill().await;
    let second = team.start().await;

    assert_eq!(ended(&team.owner(&second), &id).await["error"]["code"], "run_budget_exceeded");
    let totals = team.owner(&second).get("/api/v1/usage").await.ok()["totals"].clone();
    assert_eq!((&totals["unknownCalls"], &totals["reservedCalls"]), (&json!(1), &json!(0)));
    assert_eq!(totals["calls"], team.model.requests().len());
    assert!((0.9..=1.0).contains(&totals["accountedUsd"].as_f64().unwrap()), "{totals}");
}

#[tokio::test]
async fn three_requests_at_thirty_cents_use_up_a_dollar() {
    // Each request costs about as much as the last, and nearly all of it is input, which cannot be shrunk.
    let team = Team::new(ScriptedModel::start(|_| Answer::call("again", json!({})).usage(100_000, 0))).await;
    let process = team.start().await;
    team.configure(&process, json!({ "runBudgetUsd": 1.0 })).await;

    let run = run(&team.owner(&process), "loop", json!("word ".repeat(40_000))).await;

    assert_eq!((&run["error"]["code"], team.model.requests().len()), (&json!("run_budget_exceeded"), 3));
}

#[tokio::test]
async fn runs_side_by_side_on_two_workers_share_the_month_s_budget_on_postgres() {
    let team = Team::new(ScriptedModel::start(looping)).await.on_postgres();
    let processes = [team.start().await, team.start().await];
    team.configure(&processes[0], json!({ "monthBudgetUsd": 1.0 })).await;
    let owner = team.owner(&processes[0]);

    let mut ids = Vec::new();
    for index in 0..5 {
        ids.push(begin(&team.owner(&processes[index % 2]), &index.to_string(), json!([])).await);
    }
    for id in ids {
        assert_eq!(ended(&owner, &id).await["error"]["code"], "month_budget_exceeded");
    }

    let usage = owner.get("/api/v1/usage?scope=workspace&period=today").await.ok();
    assert_eq!(usage["monthlyBudget"]["limitUsd"], 1.0);
    assert_eq!(usage["monthlyBudget"]["accountedUsd"], usage["totals"]["accountedUsd"]);
    assert!((0.9..=1.0).contains(&usage["totals"]["accountedUsd"].as_f64().unwrap()), "{usage}");
}

#[tokio::test]
async fn a_member_sees_their_own_costs_and_an_admin_everyone_s() {
    let team = Team::new(ScriptedModel::start(|_| Answer::text("Hello").usage(1_000, 100))).await;
    let process = team.start().await;
    let (owner, (member, _)) = (team.owner(&process), team.member(&process, "member").await);
    for (caller, thread) in [(&member, "a"), (&owner, "b"), (&owner, "b")] {
        run(caller, thread, json!([])).await;
    }

    let own = member.get("/api/v1/usage?period=retained").await.ok();
    let totals = json!({
        "calls": 1, "settledCalls": 1, "reservedCalls": 0, "unknownCalls": 0,
        "settledUsd": 0.0045, "reservedUsd": 0.0, "unknownUsd": 0.0, "accountedUsd": 0.0045,
    });
    assert_eq!((&own["totals"], &own["start"], own.get("monthlyBudget")), (&totals, &Value::Null, None));
    assert_eq!(own["byModel"][0]["name"], "scripted-anthropic/scripted");
    assert_eq!(member.get("/api/v1/usage?scope=workspace").await.refusal(), (403, "access_denied"));
    assert_eq!(member.get("/api/v1/usage?period=year").await.refusal(), (400, "input_invalid"));

    let all = owner.get("/api/v1/usage?scope=workspace").await.ok();
    assert_eq!((&all["totals"]["calls"], &all["byMember"][1]["name"]), (&json!(3), &json!("owner")));
    assert_eq!(all["byMember"][1]["accountedUsd"], 0.009);
    assert_eq!(all["monthlyBudget"], json!({ "limitUsd": null, "accountedUsd": 0.0135, "remainingUsd": null }));
}

#[tokio::test]
async fn the_cost_tool_needs_a_grant_the_right_role_and_a_thread_of_one_s_own() {
    let team = Team::new(obedient_model()).await;
    let process = team.start().await;
    let (owner, (member, _)) = (team.owner(&process), team.member(&process, "member").await);
    let ask = async |caller, thread, scope| call(caller, thread, "query_model_cost", json!({ "scope": scope })).await;
    assert_eq!(ask(&member, "mine", "self").await, "tool_not_granted");

    team.set_skill_state(&process, "model-costs", "enabled").await.ok();

    let own: Value = serde_json::from_str(&ask(&member, "mine", "self").await).unwrap();
    assert_eq!((&own["totals"]["calls"], own.get("byMember")), (&json!(3), None));
    assert_eq!(ask(&member, "mine", "workspace").await, "access_denied");
    assert_eq!(ask(&owner, "mine", "workspace").await, "model_cost_requires_private_chat");
    assert!(ask(&owner, "theirs", "workspace").await.contains("monthlyBudget"));
}

#[tokio::test]
async fn a_stored_result_is_withheld_from_an_admin_who_was_demoted_before_the_run_resumed() {
    let team = Team::new(obedient_model()).await;
    let first = team.start().await;
    team.set_skill_state(&first, "model-costs", "enabled").await.ok();
    let (demoted, path) = team.member(&first, "admin").await;
    let (kept, _) = team.member(&first, "admin").await;
    let calls = json!([["query_model_cost", { "scope": "workspace" }], ["bash", { "command": "sleep 60" }]]);
    let ids = [begin(&demoted, "demoted", calls.clone()).await, begin(&kept, "kept", calls).await];
    // The results are in the ledger, and wait for the other call before they join their threads.
    for id in &ids {
        until(async || team.ledger(id).contains("monthlyBudget")).await;
    }
    team.owner(&first).put(&path, json!({ "name": "admin", "role": "member" })).await.ok();

    first.kill().await;
    let second = team.start().await;

    let answer = async |id: &str| ended(&team.owner(&second), id).await["text"].as_str().unwrap().to_owned();
    assert!(answer(&ids[0]).await.starts_with("access_denied\n"));
    assert!(answer(&ids[1]).await.contains("monthlyBudget"));
}
