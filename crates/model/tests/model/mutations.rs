//! What providers send and people write, damaged at random. `pier-config`'s parsers are here too.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use pier_config::{Env, Secrets, decode_text, parse_json};
use pier_model::Message;
use pier_testkit::{Answer, ScriptedModel, Seen, Wire, fuzz_bytes, fuzz_json, fuzz_text};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};

use crate::support::*;

/// A model whose next answer the test chooses.
struct Provider {
    runtime: Runtime,
    server: ScriptedModel,
    next: Arc<Mutex<Option<Answer>>>,
    first_request: Arc<OnceLock<Seen>>,
    client: pier_model::Client,
}

impl Provider {
    fn start(wire: Wire) -> Self {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let (next, first_request) = (Arc::new(Mutex::new(None)), Arc::new(OnceLock::new()));
        let (chosen, first) = (next.clone(), first_request.clone());
        let script = move |seen: &Seen| {
            first.get_or_init(|| seen.clone());
            chosen.lock().take().unwrap_or_else(|| Answer::text("Done."))
        };
        let server = ScriptedModel::start(script).unrecorded();
        Self { client: runtime.block_on(client(&server, wire)), runtime, server, next, first_request }
    }

    /// Bodies that this wire's provider might send.
    fn samples(&self) -> [String; 3] {
        let call =
            Answer::text("Some é words").thinking("A thought").and_call("read", json!({ "path": "a", "n": [1] }));
        let answers = [
            call.and_call("ls", json!({})),
            Answer::text("Cut short").cached(7).truncated(),
            Answer::error(429, "Wait"),
        ];
        self.runtime.block_on(ask(&self.client, &[user("Hi")]));
        let seen = self.first_request.get().unwrap();
        answers.map(|answer| {
            *self.next.lock() = Some(answer);
            let request = reqwest::Client::builder().no_proxy().build().unwrap().post(self.server.url() + &seen.path);
            let sent = async { request.body(seen.body.to_string()).send().await?.text().await };
            self.runtime.block_on(sent).unwrap()
        })
    }

    /// A reply that is read at all can be stored and sent back.
    fn receive(&self, answer: Answer) {
        *self.next.lock() = Some(answer);
        let mut thread = vec![user("Hi")];
        if let Ok((reply, _)) = self.runtime.block_on(stream(&self.client, request(&thread))) {
            record(&mut thread, &reply);
            thread.push(user("More"));
            // The stand-in refuses signatures that it did not make.
            self.runtime.block_on(stream(&self.client, request(&thread))).ok();
        }
    }
}

#[test]
fn damaged_streams_give_a_reply_or_an_error() {
    for wire in Wire::ALL {
        let provider = Provider::start(wire);
        fuzz_text(&provider.samples(), |body| provider.receive(Answer::raw_body(body).in_pieces([700])));
    }
}

#[test]
fn odd_events_give_a_reply_or_an_error() {
    let events = |body: String| -> Value {
        body.lines().filter_map(|line| serde_json::from_str::<Value>(line.trim_start_matches("data:")).ok()).collect()
    };
    for wire in Wire::ALL {
        let provider = Provider::start(wire);
        fuzz_json(&provider.samples().map(events), |events| {
            provider.receive(Answer::raw(events.as_array().cloned().unwrap_or_default()));
        });
    }
}

#[test]
fn a_message_that_can_be_read_can_be_stored_and_read_again() {
    let reply = foreign(json!([text("a"), call("1", "read"), { "type": "thinking", "thinking": "b" }]));
    let samples = [user("Hi"), reply, result_of("1", json!([image("Aaaa"), text("c")]), true)];
    fuzz_json(&samples.map(|message| json!(message)), |value| {
        if let Ok(message) = serde_json::from_value::<Message>(value.clone()) {
            serde_json::from_str::<Message>(&serde_json::to_string(&message).unwrap()).unwrap();
        }
    });
}

#[test]
fn an_odd_models_json_gives_models_or_an_error() {
    let sample = ScriptedModel::sequence(vec![]).models_json();
    fuzz_json(&[sample], |models| {
        if let Ok(registry) = Home::new().file("models.json", models).try_load() {
            // Suggestions for a model that is gone would take most of the time.
            let is_there = |wire: &Wire| models["providers"][wire.provider()]["models"][0]["id"] == "scripted";
            Wire::ALL.into_iter().filter(is_there).take(1).for_each(|wire| drop(registry.find(&wire.model())));
        }
    });
}

#[test]
fn a_damaged_settings_file_gives_a_value_or_an_error() {
    let sample = "\u{feff}{ // note\r\n  'a': [1.5e3, true, null,], /* b */ \"c\": { \"d\": \"é\\u00e9\\n\" },\n}";
    fuzz_bytes(&[sample], |bytes| drop(parse_json(&decode_text(bytes))));
}

#[test]
fn a_damaged_env_file_gives_variables_or_an_error_that_quotes_nothing() {
    let sample = "# note\nexport A_KEY=marker-0123456789 # b\r\nC='marker\n$d'\nPIER_DATABASE_URL=\"postgres://e:marker%40\\\"@f/g\"\n";
    let wide: Vec<_> = sample.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    fuzz_bytes(&[sample.as_bytes(), &wide], |bytes| {
        std::fs::write(&file, bytes).unwrap();
        match Env::load(Some(file.path())) {
            Ok(env) => drop(Secrets::from_env(&env).redact(&decode_text(bytes))),
            Err(error) => assert!(!error.to_string().contains("marker"), "{error}"),
        }
    });
}
