use jiff::{SignedDuration, Timestamp};
use pier_core::FaultCode;

use super::*;

#[tokio::test]
async fn shutting_down_lets_short_work_finish() {
    let rig = Rig::idle(&[]).await;
    let working = rig.work(Duration::from_secs(600));
    let run = rig.owner.begin("t", GATED).await;
    rig.until_at_gate().await;

    tokio::join!(working.stop(), async { rig.open_gate() });

    assert_eq!(outcome(&rig.owner.get(&run).await.ok()), ("completed", "it gave through"));
}

#[tokio::test]
async fn shutting_down_suspends_long_work_for_the_next_worker() {
    let (rig, working) = Rig::start().await;
    let run = rig.owner.begin("t", GATED).await;
    rig.until_at_gate().await;

    working.stop().await;
    assert_eq!(rig.owner.get(&run).await.ok()["state"], "queued");
    let next = rig.another_process().await;
    let _working = next.work(Duration::ZERO);

    let run = next.owner.ended(&run).await;
    assert!(outcome(&run).1.starts_with("it gave This call was interrupted."), "{run}");
}

#[tokio::test]
async fn logs_and_metrics_tell_what_happened_without_what_was_said() {
    let (rig, _working) = Rig::start().await;
    let operator = rig.pier.first_operator().await;
    rig.owner.ask("$ echo private").await;
    rig.owner.set(DEFAULT, json!({ "runBudgetUsd": 0 })).await;
    let failed = rig.owner.ask("private").await;
    let logs = async |query: &str| operator.get(&format!("{DEFAULT}/logs?{query}")).await.ok()["items"].take();
    until(async || logs("").await != json!([])).await;

    let all = logs("").await;
    assert_eq!((&all[0]["code"], &all[0]["run"]), (&json!("run_budget_exceeded"), &failed["id"]));
    assert!(!all.to_string().contains("private"));
    assert_eq!(logs("severity=error&service=worker&text=BUDGET_ex").await, all);
    for query in ["severity=info", "service=model", "text=%25"] {
        assert_eq!(logs(query).await, json!([]), "{query}");
    }

    let metrics = rig.owner.get("/metrics").await.ok();
    for line in [
        "pier_runs_admitted_total 2",
        r#"pier_runs_ended_total{state="completed",code=""} 1"#,
        r#"pier_runs_ended_total{state="failed",code="run_budget_exceeded"} 1"#,
        r#"pier_tool_calls_total{outcome="ok"} 1"#,
    ] {
        assert!(metrics.as_str().unwrap().lines().any(|given| given == line), "{line} in {metrics}");
    }
}

#[tokio::test]
async fn retention_deletes_only_what_its_workspace_no_longer_keeps() {
    let (rig, _working) = Rig::start().await;
    let operator = rig.pier.first_operator().await;
    let team = rig.tenant(&operator, "team").await;
    let member = rig.pier.member(&operator, &team, "member").await.0;
    operator.set(&team, json!({ "retentionDays": 2 })).await;
    let callers = [&member, &rig.owner];
    for caller in callers {
        caller.ask_in("t", "remember me").await;
    }

    for (days, expected) in [(1, [200, 200]), (3, [404, 200])] {
        rig.pier.service.apply_retention(Timestamp::now() + SignedDuration::from_hours(24 * days)).await.unwrap();
        for (caller, status) in callers.iter().zip(expected) {
            assert_eq!(caller.get("/api/v1/threads/t").await.status, status);
        }
    }

    member.ask_in("t", "anew").await;
    assert_eq!(rig.model.requests().pop().unwrap().turns, [Turn::User("anew".into())]);
}

#[tokio::test]
async fn retention_deletes_the_files_that_a_tenant_received_and_follows_no_link() {
    let rig = Rig::idle(&[]).await;
    let operator = rig.pier.first_operator().await;
    let team = rig.tenant(&operator, "team").await;
    let mut folders = Vec::new();
    for base in [&team, super::DEFAULT] {
        operator.set(base, json!({ "retentionDays": 2 })).await;
        let workspace = rig.pier.service.workspaces.snapshot(base.rsplit('/').next().unwrap()).await.unwrap();
        folders.push(workspace.folder.join("inbox"));
    }
    let [tenants, owners] = &folders[..] else { panic!("{folders:?}") };
    let days = [(tenants, "2027-03-01"), (tenants, "2027-03-02"), (tenants, "notes"), (owners, "2027-03-01")];
    let files = days.map(|(inbox, day)| inbox.join(day).join("1-photo.jpg"));
    for file in &files {
        std::fs::create_dir_all(file.parent().unwrap()).and_then(|()| std::fs::write(file, "")).unwrap();
    }
    std::os::unix::fs::symlink(owners.join("2027-03-01"), tenants.join("2027-02-01")).unwrap();

    rig.pier.service.apply_retention("2027-03-04T12:00:00Z".parse().unwrap()).await.unwrap();

    assert_eq!(files.map(|file| file.exists()), [false, true, true, true]);
    assert!(!tenants.join("2027-03-01").exists());
}

#[test]
fn every_fault_code_is_documented() {
    let (_, faults) = include_str!("../../../../../docs/faults.md").split_once("## Runs").unwrap();
    for code in FaultCode::ALL {
        assert_eq!(json!(code), code.name());
        assert!(faults.contains(&format!("`{}`", code.name())), "{code:?}");
    }
}
