use super::*;

#[tokio::test]
async fn a_pause_or_a_removal_stops_the_runs_that_it_concerns_and_no_others() {
    let (rig, _working) = Rig::start().await;
    let operator = rig.pier.first_operator().await;
    let (a, b) = (rig.tenant(&operator, "a").await, rig.tenant(&operator, "b").await);
    let (of_a, of_b) =
        (rig.pier.member(&operator, &a, "member").await.0, rig.pier.member(&operator, &b, "admin").await.0);
    let (leaver, leaver_id) = rig.pier.member(&operator, &b, "member").await;
    let (paused, kept) = (of_a.begin("t", "hang").await, of_b.begin("t", "hang").await);
    let revoked = [leaver.begin("u", "hang").await, leaver.begin("u", "queued").await];
    rig.until_requests(3).await;

    operator.set(&a, json!({ "paused": true })).await;
    assert_eq!(outcome(&of_a.ended(&paused).await), ("failed", "workspace_paused"));
    assert_eq!(of_a.post(RUNS, json!({ "prompt": "p" })).await.refusal(), (409, "workspace_paused"));

    operator.delete(&format!("{b}/members/{leaver_id}")).await.ok();
    for run in revoked {
        assert_eq!(outcome(&of_b.ended(&run).await), ("failed", "run_revoked"));
    }
    assert_eq!(of_b.get(&kept).await.ok()["state"], "running");

    operator.put("/api/admin/deployment", json!({ "paused": true })).await.ok();
    assert_eq!(outcome(&of_b.ended(&kept).await), ("failed", "deployment_paused"));
    assert_eq!(rig.model.requests().len(), 3);
}

#[tokio::test]
async fn a_pause_in_another_process_interrupts_a_tool_and_the_thread_goes_on_after_it() {
    let (rig, _working) = Rig::start().await;
    let api = rig.another_process().await.owner;
    let run = api.begin("t", GATED).await;
    rig.until_at_gate().await;

    api.set(DEFAULT, json!({ "paused": true })).await;

    assert_eq!(outcome(&api.ended(&run).await), ("failed", "workspace_paused"));
    api.set(DEFAULT, json!({})).await;
    assert_eq!(outcome(&api.ask_in("t", "again").await), ("completed", "you said again"));
    assert_eq!((rig.model.requests().len(), rig.model.rejections()), (2, vec![]));
}

#[tokio::test]
async fn a_tenant_has_its_own_key_and_budget_and_none_of_the_host_s_keys_models_or_tools() {
    let rig = Rig::idle(&[("ANTHROPIC_API_KEY", "the-host-s-key-0123")]).await;
    let _working = rig.work(Duration::ZERO);
    let operator = rig.pier.first_operator().await;
    let (bare, team) = (operator.workspace("bare").await, rig.tenant(&operator, "team").await);
    let of_team = rig.pier.member(&operator, &team, "member").await.0;
    let unconfigured = rig.pier.service.workspaces.snapshot(bare.rsplit('/').next().unwrap()).await.unwrap();
    assert!(unconfigured.engine.models.default_model(None).is_err());

    assert_eq!(
        outcome(&rig.pier.member(&operator, &bare, "member").await.0.ask("p").await),
        ("failed", "model_key_missing")
    );
    assert_eq!(outcome(&of_team.ask_in("t", "hello").await), ("completed", "you said hello"));
    operator.set(&team, json!({ "monthBudgetUsd": 0.001 })).await;
    assert_eq!(outcome(&of_team.ask_in("t", "more").await), ("failed", "month_budget_exceeded"));

    let [request] = &rig.model.requests()[..] else { panic!("{:?}", rig.model.requests()) };
    assert_eq!(request.headers["x-api-key"], "key-of-team-0123");
    assert!(request.tools.iter().all(|tool| !["bash", "read", "write", "edit"].contains(&tool.name.as_str())));
    assert_eq!(outcome(&rig.owner.ask("hello").await), ("completed", "you said hello"));
}

#[tokio::test]
async fn deleting_a_workspace_frees_the_worker_of_its_runs() {
    let rig = Rig::idle(&[("PIER_WORKER_RUNS", "1")]).await;
    let _working = rig.work(Duration::ZERO);
    let operator = rig.pier.first_operator().await;
    let team = rig.tenant(&operator, "team").await;
    rig.pier.member(&operator, &team, "member").await.0.begin("t", "hang").await;
    rig.until_requests(1).await;
    let waiting = rig.owner.begin("t", "next").await;
    assert_eq!(rig.owner.get(&waiting).await.ok()["state"], "queued");

    operator.delete(&team).await.ok();

    assert_eq!(outcome(&rig.owner.ended(&waiting).await), ("completed", "you said next"));
}
