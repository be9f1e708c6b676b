use reqwest::Method;

use super::*;

struct Events {
    response: reqwest::Response,
    unread: String,
}

impl Events {
    async fn of(caller: &Caller, run: &str, after: &str) -> Self {
        let request = caller.with("last-event-id", after).request(Method::GET, &format!("{run}/events"));
        Self { response: request.send().await.unwrap().error_for_status().unwrap(), unread: String::new() }
    }

    /// An event's id and data.
    async fn next(&mut self) -> Option<(String, Value)> {
        while !self.unread.contains("\n\n") {
            self.unread += str::from_utf8(&self.response.chunk().await.ok()??).unwrap();
        }
        let event: String = self.unread.drain(..self.unread.find("\n\n")? + 2).collect();
        let field = |name| event.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        let data: Value = serde_json::from_str(field("data: ")).unwrap();
        assert_eq!(data["type"], field("event: "));
        Some((field("id: ").into(), data))
    }

    async fn rest(mut self) -> Vec<(String, Value)> {
        let mut events = Vec::new();
        while let Some(event) = self.next().await {
            events.push(event);
        }
        events
    }
}

fn stored(events: &[(String, Value)]) -> Vec<&Value> {
    events.iter().map(|(_, data)| data).filter(|data| data["type"] == "entry" || data["type"] == "end").collect()
}

#[tokio::test]
async fn a_stream_has_deltas_before_their_entry_and_resumes_after_any_event_in_any_process() {
    let (rig, _working) = Rig::start().await;
    let api = rig.another_process().await.owner;
    rig.owner.ask_in("t", "an earlier run").await;
    let run = rig.owner.begin("t", GATED).await;
    let (live, remote) = (Events::of(&rig.owner, &run, "").await, Events::of(&api, &run, "").await);

    rig.open_gate();

    let (live, remote) = tokio::join!(live.rest(), remote.rest());
    let label = |data: &Value| data["entry"]["message"]["role"].as_str().or(data["type"].as_str()).unwrap().to_owned();
    let mut labels: Vec<_> = live.iter().map(|(_, data)| label(data)).collect();
    labels.retain(|label| label != "state" && label != "tool");
    labels.dedup();
    assert_eq!(labels, ["user", "assistant", "toolResult", "text", "assistant", "end"]);
    let text: String = live.iter().filter_map(|(_, data)| data["delta"].as_str()).collect();
    assert_eq!(
        (text.as_str(), outcome(&live.last().unwrap().1)),
        ("it gave through", ("completed", "it gave through"))
    );

    assert_eq!(stored(&remote), stored(&live));
    for (at, (id, _)) in live.iter().enumerate().rev().skip(1) {
        assert_eq!(stored(&Events::of(&api, &run, id).await.rest().await), stored(&live[at + 1..]), "after {id}");
    }
}

#[tokio::test]
async fn a_reader_who_comes_back_during_a_reply_gets_each_word_once() {
    let (rig, _working) = Rig::start().await;
    let run = rig.owner.begin("t", "hang").await;
    let (mut text, mut last_id) = (String::new(), String::new());

    while text != "so far so good" {
        let mut events = Events::of(&rig.owner, &run, &last_id).await;
        let mut data = Value::Null;
        while data["type"] != "text" {
            (last_id, data) = events.next().await.unwrap();
        }
        text += data["delta"].as_str().unwrap();
        assert!("so far so good".starts_with(&text), "{text}");
    }

    let events = Events::of(&rig.owner, &run, &last_id).await;
    assert!(!rig.pier.stored_text().contains("so far"));
    rig.owner.post(&format!("{run}/cancel"), json!({})).await.ok();
    assert!(events.rest().await.iter().all(|(_, data)| data["type"] != "text"));
    assert_eq!(rig.owner.with("last-event-id", "x").get(&format!("{run}/events")).await.status, 400);
}

#[tokio::test]
async fn an_admin_who_is_removed_stops_hearing_of_another_s_run() {
    let (rig, _working) = Rig::start().await;
    let (admin, id) = rig.pier.member(&rig.owner, DEFAULT, "admin").await;
    let run = rig.owner.begin("t", "hang").await;
    let events = Events::of(&admin, &run, "").await;

    rig.owner.delete(&format!("{DEFAULT}/members/{id}")).await.ok();

    assert!(events.rest().await.iter().all(|(_, data)| data["type"] != "end"));
    assert!(rig.owner.get(&run).await.ok()["finishedAt"].is_null());
}
