use pier_testkit::BotApi;
use serde_json::json;

use super::{ANN, Host, obedient_model};
use crate::home::repository;

const GATE: &str = "node_modules/@earendil-works/pi-coding-agent/examples/extensions/permission-gate.ts";

fn with_plugins(list: &str) -> Host {
    Host::new(obedient_model(), &format!("PI_PLUGINS={list}"))
}

#[test]
fn pis_permission_gate_asks_before_a_dangerous_command_and_again_after_a_kill() {
    let host = with_plugins(&repository(GATE));
    let (api, process) = (&host.api, host.serve(&[]));
    host.home.write("work/precious/file", "kept");
    let remove = r#"call bash {"command": "rm -rf precious && echo removed"}"#;

    api.say(ANN, remove);
    let question = api.wait_for_text(ANN, "rm -rf precious");
    api.tap(ANN, &question, "No");
    host.expect(&["result: Blocked by user"]);

    api.say(ANN, remove);
    let stale = api.wait_for_messages(ANN, 3).remove(2);
    drop(process);
    let _process = host.serve(&[]);
    let question =
        api.wait_until("a new question", |api| api.messages(ANN).pop().filter(|it| it.buttons != stale.buttons));
    api.tap(ANN, &stale, "Yes");
    let is_refusal = |call: &pier_testkit::BotCall| call.params["text"] == "the question is no longer open";
    host.until("the refusal", || api.calls("answerCallbackQuery").iter().any(is_refusal));
    assert_eq!(host.home.read("work/precious/file"), "kept");

    api.tap(ANN, &question, "Yes");
    host.expect(&["result: removed"]);
    assert!(!host.home.path("work/precious").exists());
}

#[test]
fn an_extensions_commands_and_dialogs_work_in_the_chat() {
    let host = with_plugins(&repository("crates/cli/tests/pier/fixtures/chatting.ts"));
    let (api, _process) = (&host.api, host.serve(&[]));

    api.say(ANN, "/quiet");
    host.expect(&["Done."]);
    api.say(ANN, "/greet@pier_test_bot Ann");
    host.expect(&["Hello, *Ann*", "And goodbye"]);
    api.say(ANN, "/break");
    api.wait_for_text(ANN, "The command failed: it broke");
    api.say(ANN, "/help");
    api.wait_for_text(ANN, "/greet: Greet someone");

    api.say(ANN, "/survey");
    api.tap(ANN, &api.wait_for_text(ANN, "It takes a minute."), "Yes");
    api.wait_for_text(ANN, "Your name?");
    api.say(ANN, "Ann");
    api.tap(ANN, &api.wait_for_text(ANN, "too long for any button"), "1. red");

    host.expect(&["true Ann red"]);
    assert_eq!(host.home.model.requests().len(), 0);
}

#[test]
fn a_question_gets_the_persons_words_without_the_quote_or_the_mention() {
    let host = with_plugins(&repository("crates/cli/tests/pier/fixtures/chatting.ts"));
    let (api, _process) = (&host.api, host.serve(&[]));

    api.say(ANN, "/survey");
    api.tap(ANN, &api.wait_for_text(ANN, "It takes a minute."), "Yes");
    let question = api.wait_for_text(ANN, "Your name?");
    api.post(ANN, ANN, json!({ "text": "Ann Lee", "reply_to_message": question.json }));
    api.wait_for_text(ANN, "too long for any button");
    api.say(ANN, &format!("@{} red", BotApi::USERNAME));

    host.expect(&["true Ann Lee red"]);
}

#[test]
fn a_broken_plugin_is_told_once_to_each_user_and_listed_in_the_status() {
    let host = with_plugins("./broken.mjs");
    host.home.write("work/broken.mjs", "export default () => { throw new Error('no key for it'); };");
    let _process = host.serve(&[]);

    host.api.wait_for_text(12, "no key for it");
    host.api.wait_for_text(ANN, "no key for it");
    host.api.say(ANN, "hello");
    host.expect(&["re: hello"]);
    host.api.say(ANN, "/status");

    assert!(host.api.wait_for_text(ANN, "Problems:").text.contains("no key for it"));
    assert_eq!((host.texts(ANN).len(), host.texts(12).len()), (3, 1));
}
