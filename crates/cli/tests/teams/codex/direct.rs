use serde_json::json;

use super::desk::{Desk, Sleeper, is_intake, outcome, question, reading};
use super::done;
use crate::github::REPO_ID;
use crate::scripted_codex::{shell, write};

const REQUEST: &str = "Add a greeting (in *one* word), and open a PR";

#[tokio::test(flavor = "multi_thread")]
async fn codex_end_to_end_a_question_survives_a_restart_and_a_follow_up_updates_the_pull_request() {
    let desk = Desk::new(json!({ "policy": "direct" }), |prompt| {
        let latest = ["Shout it", "Norwegian", "Add a greeting"].into_iter().find(|it| prompt.contains(it)).unwrap();
        match latest {
            _ if is_intake(prompt) => reading("implement", latest, Some("open a PR"), ""),
            "Add a greeting" => vec![write("notes.txt", "begun\n"), question("In which language?")],
            "Norwegian" => vec![write("greeting.txt", "hei\n"), done("Greet", &["test -f notes.txt"])],
            _ => vec![shell("sed -i s/hei/HEI/ greeting.txt"), done("Shout", &["grep HEI greeting.txt"])],
        }
    })
    .await;
    let chat = desk.team.ann.telegram;
    desk.team.chat(&desk.team.ann, REQUEST);
    desk.team.hear(chat, "In which language?");
    let id = desk.get("").await["items"][0]["id"].as_str().unwrap().to_owned();
    assert_eq!(desk.rested(&id, "waiting").await["question"], "In which language?");
    assert!(desk.prompts().iter().all(|prompt| prompt.contains(REQUEST)), "Codex reads her own words");
    assert_eq!(desk.writes().await, [0, 0, 0]);

    desk.team.restart().await;
    desk.team.chat(&desk.team.ann, "Norwegian");
    desk.team.hear(chat, "Opened draft");
    let branch = format!("pier/{id}");
    assert_eq!(desk.git(&["diff", "--name-only", "main", &branch]).await, "greeting.txt\nnotes.txt");

    desk.github
        .call("commit", json!({ "branch": branch, "files": { "theirs.txt": "x\n" }, "message": "Theirs" }))
        .await;
    desk.team.chat(&desk.team.ann, "Shout it");
    desk.team.hear(chat, "Updated");
    assert_eq!(desk.git(&["log", "--format=%s", &format!("main..{branch}")]).await, "Shout\nTheirs\nGreet");
    assert_eq!(desk.git(&["show", &format!("{branch}:greeting.txt")]).await, "HEI");
    assert_eq!(desk.get(&format!("/{id}/diff")).await.as_array().unwrap().len(), 2);

    let pull = desk.rested(&id, "review").await["pull"].clone();
    let status = desk.team.ann.call("development_task_status", json!({ "taskId": id })).await;
    assert_eq!([&status["revision"], &status["pr"], &status["question"]], [&json!(3), &pull, &json!(null)]);

    desk.github.call("setPull", json!({ "number": pull["number"], "state": "closed" })).await;
    desk.team.chat(&desk.team.ann, "Shout it louder");
    desk.team.hear(chat, "coding_pr_closed");
    assert_eq!(desk.writes().await, [0, 2, 1]);
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_end_to_end_nothing_is_published_until_the_maintainer_asks() {
    let desk = Desk::new(json!({ "policy": "direct" }), |prompt| match is_intake(prompt) {
        true if prompt.contains("Ship it") => reading("implement", "Ship it", Some("Ship it"), ""),
        true if prompt.contains("Add one") => reading("implement", "Add one", None, ""),
        true => [vec![shell("echo x > intruder.txt")], reading("analyze", "Is there", None, "There is none.")].concat(),
        false if prompt.contains("Ship it") => vec![done("Add a licence", &["test -f LICENSE"])],
        false => vec![write("LICENSE", "MIT\n"), done("Add a licence", &["test -f LICENSE"])],
    })
    .await;
    let id = desk.relayed("Is there a licence?").await;
    assert_eq!(desk.rested(&id, "review").await["summary"], "There is none.");
    assert_eq!(desk.relayed("Add one").await, id);
    desk.rested(&id, "review").await;
    assert!(desk.team.ann.notices().await.iter().any(|notice| notice.contains("Nothing is published")));
    assert_eq!(desk.writes().await, [0, 0, 0]);

    desk.relayed("Ship it").await;
    desk.rested(&id, "review").await;
    assert_eq!(desk.git(&["diff", "--name-only", "main", &format!("pier/{id}")]).await, "LICENSE");
    assert_eq!(desk.writes().await, [0, 1, 1]);
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_end_to_end_an_intent_needs_the_maintainers_own_words() {
    let desk =
        Desk::new(json!({ "policy": "direct" }), |_| reading("implement", "Fix it", Some("open a PR"), "")).await;
    let id = desk.relayed("What does it do?").await;
    assert_eq!(desk.rested(&id, "failed").await["error"]["code"], "coding_intent_unverified");

    // A task that has failed takes input again. These words show the intent, and ask for no pull request.
    desk.relayed("Fix it").await;
    let task = desk.rested(&id, "failed").await;
    assert!(task["error"]["message"].as_str().unwrap().contains("publishRequest"), "{task}");
    assert_eq!(desk.writes().await, [0, 0, 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_end_to_end_input_during_the_work_holds_back_the_older_patch() {
    let sleeper = Sleeper::new();
    let rules = json!({ "policy": "direct", "publishByDefault": true, "checks": [sleeper.once()] });
    let desk = Desk::new(rules, |prompt| {
        let colour = if prompt.contains("blue") { "blue" } else { "red" };
        match is_intake(prompt) {
            true => reading("implement", colour, None, ""),
            false => vec![write("colour.txt", &format!("{colour}\n")), done("Paint", &[])],
        }
    })
    .await;
    let id = desk.relayed("Paint it red").await;
    sleeper.started().await;
    desk.relayed("No, blue").await;
    sleeper.wake();

    desk.rested(&id, "review").await;
    assert_eq!(desk.git(&["show", &format!("pier/{id}:colour.txt")]).await, "blue");
    assert_eq!(desk.writes().await, [0, 1, 1]);
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_direct_tools_take_only_a_maintainers_current_message() {
    let desk = Desk::new(json!({ "policy": "direct" }), |_| reading("uncertain", "", None, "What do you mean?")).await;
    let (ann, bob) = (&desk.team.ann, &desk.team.bob);
    let start = |repository: u64, id: &str| {
        format!("call start_development_task {}", json!({ "repositoryId": repository, "sourceIds": [id] }))
    };
    assert_eq!(outcome(bob, &start(REPO_ID, "$CURRENT")).await, "coding_maintainer_required");
    assert_eq!(outcome(ann, &start(REPO_ID, "Delete everything")).await, "coding_source_required");
    assert_eq!(outcome(ann, &start(REPO_ID, "$EARLIER")).await, "coding_current_request_required");
    assert_eq!(outcome(ann, &start(999, "$CURRENT")).await, "coding_repository_unavailable");
    assert_eq!(desk.get("").await["items"], json!([]));

    let id = desk.relayed("Hmm").await;
    desk.rested(&id, "waiting").await;
    let (named, input) = (json!({ "taskId": id }), json!({ "taskId": id, "sourceId": "$CURRENT" }));
    assert_eq!(bob.call("development_task_status", named.clone()).await, "coding_task_not_found");
    assert_eq!(bob.call("cancel_development_task", named.clone()).await, "coding_task_not_found");
    desk.set(|settings| settings["repositories"][0]["maintainers"] = json!([bob.id])).await;
    assert_eq!(bob.call("send_development_input", input.clone()).await, "coding_initiator_required");
    assert_eq!(ann.call("send_development_input", input.clone()).await, "coding_maintainer_required");

    assert_eq!(ann.call("cancel_development_task", named).await["cancelRequested"], true);
    desk.rested(&id, "cancelled").await;
    desk.set(|settings| settings["repositories"][0]["maintainers"] = json!([ann.id])).await;
    assert_eq!(ann.call("send_development_input", input).await, "coding_task_stopped");
}
