use super::*;

async fn start(variables: &[(&str, &str)]) -> (Rig, Working) {
    let rig = Rig::idle(&[&[("PI_PLUGINS", "helpers"), ("PIER_WORKER_RUNS", "1")], variables].concat()).await;
    let working = rig.work(Duration::ZERO);
    (rig, working)
}

fn delegate<'a>(tasks: impl IntoIterator<Item = &'a str>) -> String {
    calls("helper", tasks.into_iter().map(|task| json!({ "task": task })))
}

fn tool_names(request: &Seen) -> Vec<&str> {
    request.tools.iter().map(|tool| tool.name.as_str()).collect()
}

impl Caller {
    async fn children(&self) -> Vec<Value> {
        self.all_runs().await.into_iter().filter(|run| run["parent"].is_string()).collect()
    }
}

#[tokio::test]
async fn a_helper_knows_only_its_task_has_every_other_tool_and_is_a_run_of_its_member() {
    let (rig, _working) = start(&[]).await;
    let member = rig.pier.member(&rig.owner, DEFAULT, "member").await.0;

    let parent = member.ask_in("t", &delegate(["$ echo hello"])).await;

    assert_eq!(outcome(&parent), ("completed", "it gave it gave hello"));
    let requests = rig.model.requests();
    assert_eq!(requests[1].turns, [Turn::User("$ echo hello".into())]);
    assert_eq!([tool_names(&requests[1]), vec!["helper"]].concat(), tool_names(&requests[0]));
    assert_eq!(requests[1].body["thinking"]["type"], requests[0].body["thinking"]["type"]);
    let child = member.children().await.remove(0);
    assert_eq!((&child["parent"], outcome(&child)), (&parent["id"], ("completed", "it gave hello")));
    let tokens = |run: &Value| run["usage"]["totalTokens"].as_u64().unwrap();
    assert!(0 < tokens(&child) && tokens(&child) < tokens(&parent));

    let nested = member.ask(&delegate([delegate(["x"]).as_str()])).await;
    assert!(outcome(&nested).1.contains("A helper cannot start helpers"), "{nested}");
}

#[tokio::test]
async fn helpers_run_side_by_side_up_to_their_limit_in_a_worker_with_room_for_one_run() {
    let (rig, _working) = start(&[("PI_HELPERS_MAX", "2")]).await;
    rig.owner.set(DEFAULT, json!({ "activeRuns": 1 })).await;
    let meet = |own: &str, other: &str| format!("$ touch {own}; until [ -e {other} ]; do sleep 0.01; done; echo {own}");

    rig.owner.ask_in("t", &delegate([meet("a", "b").as_str(), &meet("b", "a"), "third"])).await;

    let last = rig.model.requests().pop().unwrap();
    assert_eq!(last.latest_results()[..2], ["it gave a", "it gave b"]);
    assert!(last.latest_results()[2].contains("Wait for the running ones"));
    assert_eq!(outcome(&rig.owner.ask_in("t", &delegate(["again"])).await).1, "it gave you said again");
}

#[tokio::test]
async fn a_cancel_or_a_guard_stops_the_helpers_with_their_parent() {
    for (code, is_pause) in [("cancelled", false), ("workspace_paused", true)] {
        let (rig, _working) = start(&[]).await;
        let parent = rig.owner.begin("t", &delegate(["hang", GATED])).await;
        rig.until_requests(3).await;
        rig.until_at_gate().await;
        let child = path_of(&rig.owner.children().await[0]);
        assert_eq!(rig.owner.post(&format!("{child}/cancel"), json!({})).await.refusal(), (409, "child_run"));

        if is_pause {
            rig.owner.set(DEFAULT, json!({ "paused": true })).await;
        } else {
            rig.owner.post(&format!("{parent}/cancel"), json!({})).await.ok();
        }

        assert_eq!(outcome(&rig.owner.ended(&parent).await).1, code);
        let states: Vec<_> = rig.owner.children().await.iter().map(|child| child["state"].clone()).collect();
        assert_eq!((states, rig.model.requests().len()), (vec![json!("cancelled"); 2], 3));
    }
}

#[tokio::test]
async fn a_helper_goes_on_in_another_worker_or_ends_if_that_has_no_helpers() {
    for (plugins, ending) in [("helpers", "completed"), ("", "cancelled")] {
        let (rig, working) = start(&[]).await;
        let parent = rig.owner.begin("t", &delegate([GATED])).await;
        rig.until_at_gate().await;
        working.stop().await;

        let next = Rig::of(rig.pier.home.clone(), rig.model.clone(), &[("PI_PLUGINS", plugins)]).await;
        let _working = next.work(Duration::ZERO);

        assert!(outcome(&next.owner.ended(&parent).await).1.contains("This call was interrupted"));
        let children = next.owner.children().await;
        assert_eq!((children.len(), outcome(&children[0]).0), (1, ending));
    }
}

#[tokio::test]
async fn helpers_have_their_own_model_unless_a_setting_is_bad() {
    let other = Wire::Responses.model();
    for (model, thinking, wire, problem) in [
        (other.as_str(), "", Wire::Responses, None),
        ("no/such", "", Wire::Anthropic, Some("PI_HELPER_MODEL")),
        (other.as_str(), "deep", Wire::Anthropic, Some("PI_HELPER_THINKING")),
    ] {
        let settings = [("PI_HELPER_MODEL", model), ("PI_HELPER_THINKING", thinking), ("PI_HELPERS_MAX", "0")];
        let (rig, _working) = start(&settings).await;

        assert_eq!(outcome(&rig.owner.ask(&delegate(["hi"])).await).1, "it gave you said hi");

        let wires: Vec<_> = rig.model.requests().iter().map(|request| request.wire).collect();
        assert_eq!(wires, [Wire::Anthropic, wire, Wire::Anthropic]);
        let health = rig.pier.service.plugins.health(pier_store::DEFAULT_WORKSPACE);
        let told: Vec<_> = health.borrow().iter().flat_map(|plugin| plugin.problems.clone()).collect();
        let wanted: Vec<_> = problem.into_iter().chain(["PI_HELPERS_MAX"]).collect();
        assert!(told.len() == wanted.len() && wanted.iter().all(|name| told.concat().contains(name)), "{told:?}");
    }
}
