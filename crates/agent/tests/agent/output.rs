use pier_agent::{ErrorKind, Event, Thread};
use pier_testkit::Answer;
use serde_json::{Value, json};

use crate::Rig;

#[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
struct Score {
    points: u8,
}

#[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
enum Tree {
    Leaf,
    Fork(Vec<Tree>),
}

fn submit(result: Value) -> Answer {
    Answer::call("submitResult", result)
}

#[tokio::test]
async fn a_misfit_costs_no_repair_and_silence_costs_one() {
    let rig = Rig::new([submit(json!({ "points": 300 })), Answer::text("Done."), submit(json!({ "points": 3 }))]);
    let answer = rig.agent().build().unwrap().run("Score it").output::<Score>().await.unwrap();
    assert_eq!(answer.data, Score { points: 3 });
    let requests = rig.model.requests();
    assert!(requests[1].latest_results()[0].contains("points"));
    assert!(requests[2].prompts()[1].contains("submitResult"));
    let events = rig.events.lock();
    let told: Vec<_> = events.iter().filter(|event| !matches!(event, Event::Text(_))).collect();
    assert!(matches!(told[..], [Event::Repair { attempt: 1, reason }] if reason.contains("points")), "{told:?}");
}

#[tokio::test]
async fn repairs_run_out() {
    let (rig, thread) = (Rig::new(vec![Answer::text("No."); 4]), Thread::new());
    let agent = rig.agent().max_repairs(2).build().unwrap();
    let error = agent.run("Score it").thread(&thread).output::<Score>().await.unwrap_err();
    assert_eq!((error.kind(), rig.model.requests().len()), (ErrorKind::IncompleteResult, 3));
    assert!(thread.messages().is_empty());
}

#[tokio::test]
async fn the_first_valid_result_ends_the_run_whatever_else_is_called() {
    let write = json!({ "path": "a", "content": "b" });
    let reply =
        submit(json!({ "points": 1 })).and_call("submitResult", json!({ "points": 2 })).and_call("write", write);
    let (rig, thread) = (Rig::new([reply, Answer::text("Later")]), Thread::new());
    let agent = rig.agent().build().unwrap();
    let answer = agent.run("Score it").thread(&thread).output::<Score>().await.unwrap();
    assert_eq!((answer.data.points, answer.files.len(), rig.model.requests().len()), (1, 1, 1));
    assert_eq!(agent.run("And then?").thread(&thread).await.unwrap().text, "Later");
}

#[tokio::test]
async fn a_recursive_type_that_is_no_object_travels_in_one() {
    let tree = |leaf| submit(json!({ "value": { "Fork": ["Leaf", { "Fork": [leaf] }] } }));
    let rig = Rig::new([tree("Twig"), tree("Leaf")]);
    let answer = rig.agent().build().unwrap().run("Grow it").output::<Tree>().await.unwrap();
    assert_eq!(answer.data, Tree::Fork(vec![Tree::Leaf, Tree::Fork(vec![Tree::Leaf])]));
}

#[tokio::test]
async fn serde_judges_what_the_model_sent() {
    let sent = [json!({ "value": { "points": null } }), json!({ "value": { "points": "1" } }), json!({})];
    let rig = Rig::new(sent.into_iter().chain([json!({ "value": { "points": 2 } })]).map(submit));
    let answer = rig.agent().build().unwrap().run("Score it").output::<Option<Score>>().await.unwrap();
    assert_eq!(answer.data, Some(Score { points: 2 }));
}

#[tokio::test]
async fn a_limit_is_named_by_its_option() {
    let rig = Rig::new([submit(json!({}))]);
    let error = rig.agent().max_requests(1).build().unwrap().run("Go").output::<Score>().await.unwrap_err();
    assert!(error.to_string().ends_with("(max_requests)"), "{error}");
}
