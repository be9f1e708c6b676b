//! Helpers, reminders and MCP servers, as a chat sees them.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{ANN, Host, obedient_model};
use crate::home::repository;

fn call(tool: &str, arguments: &Value) -> String {
    format!("call {tool} {arguments}")
}

fn through_helper(tool: &str, arguments: &Value) -> String {
    call("helper", &json!({ "task": call(tool, arguments) }))
}

#[test]
fn a_reminder_is_answered_in_the_topic_that_set_it_even_through_a_helper() {
    let host = Host::new(obedient_model(), "PI_PLUGINS=helpers,reminders");
    let (api, _process) = (&host.api, host.serve(&[]));
    host.until("the start", || api.is_polling());
    let add = |text| json!({ "op": "add", "text": text, "at": Timestamp::now() + SignedDuration::from_secs(5) });

    api.say(12, &call("remind", &add("coffee")));
    api.post(ANN, ANN, json!({ "text": through_helper("remind", &add("tea")), "message_thread_id": 7 }));

    for (chat, topic, text) in [(ANN, Some(7), "] tea"), (12, None, "] coffee")] {
        let answer = api.wait_for_text(chat, "re: [reminder r");
        assert!(answer.text.trim().ends_with(text) && answer.topic == topic, "{answer:?}");
        assert_eq!(host.texts(chat).len(), 2);
    }
}

#[test]
fn stop_and_the_drafts_button_end_a_helper_and_its_command() {
    for by_button in [false, true] {
        let host = Host::new(obedient_model(), "PI_PLUGINS=helpers");
        let (api, _process) = (&host.api, host.serve(&[]));
        api.say(ANN, &through_helper("bash", &json!({ "command": "echo $$ > pid; exec sleep 600" })));
        host.until("the helper's command", || host.home.read("work/pid").ends_with('\n'));
        let command = Path::new("/proc").join(host.home.read("work/pid").trim());
        assert!(command.exists());

        if by_button {
            let draft = api.wait_until("a draft", |api| api.calls("sendRichMessageDraft").pop());
            api.stop_draft(ANN, None, draft.params["draft_id"].as_i64().unwrap());
        } else {
            api.say(ANN, "/stop");
        }

        host.expect(&["Stopped."]);
        host.until("the command's end", || !command.exists());
        api.say(ANN, "next");
        host.expect(&["Stopped.", "re: next"]);
        assert_eq!((host.texts(ANN).len(), host.home.model.requests().len()), (2, 3));
    }
}

#[test]
fn a_helpers_file_arrives_in_its_parents_topic_before_the_one_answer() {
    let host = Host::new(obedient_model(), "PI_PLUGINS=helpers");
    host.home.write("work/report.txt", "figures");
    let _process = host.serve(&[]);

    let text = through_helper("telegram_send_file", &json!({ "path": "report.txt" }));
    host.api.post(ANN, ANN, json!({ "text": text, "message_thread_id": 7 }));

    host.expect(&["result: result: Sent report.txt as a document."]);
    let messages = host.api.messages(ANN);
    assert_eq!(Vec::from_iter(messages.iter().map(|message| message.topic)), [Some(7); 2]);
    assert_eq!(messages[0].file, Some(("report.txt".to_owned(), b"figures".to_vec())));
}

#[test]
fn a_shutdown_lets_an_mcp_server_finish() {
    let host = Host::new(obedient_model(), "PI_PLUGINS=mcp");
    let (node, file) =
        (repository("node_modules/.bin/node"), repository("crates/plugins/mcp/tests/fixtures/awkward.ts"));
    let server = json!({ "command": "sh", "args": ["-c", r#""$0" "$1"; echo finished > ended"#, node, file] });
    host.home.write("work/.mcp.json", &json!({ "mcpServers": { "awkward": server } }).to_string());
    let process = host.serve(&[]);
    host.api.say(ANN, &call("mcp__awkward__repeat", &json!({ "text": "ab", "times": 2 })));
    host.expect(&["result: abab"]);

    process.terminate();

    assert_eq!(host.home.read("work/ended"), "finished\n");
}
