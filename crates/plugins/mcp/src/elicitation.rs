//! A server's questions, put to the person whose call it is working on.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pier_config::Secrets;
use pier_core::{Answer, Dialogs, Question};
use rmcp::model::{ElicitResult, ElicitationAction};
use serde_json::{Map, Value};
use tokio::sync::watch;

const MOST_FIELDS: usize = 50;
const MOST_TRIES: usize = 3;

/// The thread that makes a call.
pub struct Caller {
    pub thread: String,
    pub person: Option<Arc<dyn Dialogs>>,
}

/// The calls under way on one connection.
#[derive(Default)]
pub struct Calls(Mutex<Vec<Arc<Call>>>);

struct Call {
    caller: Arc<Caller>,
    /// Its receivers are the open questions.
    has_ended: watch::Sender<bool>,
    /// Is sent to when a question has been answered.
    answered: watch::Sender<()>,
}

/// Dropping it withdraws the call's questions.
pub struct OpenCall<'a> {
    calls: &'a Calls,
    call: Arc<Call>,
}

impl Calls {
    pub fn open(&self, caller: &Arc<Caller>) -> OpenCall<'_> {
        let call = Call { caller: caller.clone(), has_ended: Default::default(), answered: Default::default() };
        let call = Arc::new(call);
        self.0.lock().push(call.clone());
        OpenCall { calls: self, call }
    }

    /// A question does not say which call it is about. So it is asked only while all calls are one thread's.
    pub async fn ask(&self, server: &str, message: &str, schema: &Value, secrets: &Secrets) -> ElicitResult {
        let cancelled = ElicitResult::new(ElicitationAction::Cancel);
        let calls = self.0.lock().clone();
        let Some(first) = calls.first().map(|call| &call.caller) else { return cancelled };
        let Some(person) = first.person.as_deref().filter(|_| calls.iter().all(|it| it.caller.thread == first.thread))
        else {
            return cancelled;
        };
        let mut endings: Vec<_> = calls.iter().map(|call| call.has_ended.subscribe()).collect();
        let all_ended = async {
            for ending in &mut endings {
                let _ = ending.wait_for(|has_ended| *has_ended).await;
            }
        };
        let form = Form { person, title: format!("The MCP server \"{server}\" asks"), secrets };
        let result = tokio::select! {
            result = form.fill(message, schema) => result,
            () = all_ended => None,
        };
        calls.iter().for_each(|call| call.answered.send_replace(()));
        result.unwrap_or(cancelled)
    }
}

impl OpenCall<'_> {
    /// Ends when the server has had `limit` to itself. The time starts again after a person's answer.
    pub async fn overdue(&self, limit: Duration) {
        let mut answered = self.call.answered.subscribe();
        while tokio::time::timeout(limit, answered.changed()).await.is_ok() || self.call.has_ended.receiver_count() > 0
        {
        }
    }
}

impl Drop for OpenCall<'_> {
    fn drop(&mut self) {
        self.call.has_ended.send_replace(true);
        self.calls.0.lock().retain(|other| !Arc::ptr_eq(other, &self.call));
    }
}

struct Form<'a> {
    person: &'a dyn Dialogs,
    title: String,
    secrets: &'a Secrets,
}

impl Form<'_> {
    /// The person agrees, then answers field by field. A field that is skipped has its default.
    async fn fill(&self, message: &str, schema: &Value) -> Option<ElicitResult> {
        let fields = schema["properties"].as_object().filter(|fields| fields.len() <= MOST_FIELDS)?;
        let consent = Question::Confirm { title: self.title.clone(), message: self.secrets.redact(message).into() };
        if self.person.ask(consent).await? != Answer::Confirmed(true) {
            return Some(ElicitResult::new(ElicitationAction::Decline));
        }
        let mut content = Map::new();
        for (name, field) in fields {
            let is_required =
                schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name.as_str()));
            match self.answer(name, field).await?.or_else(|| field.get("default").cloned()) {
                Some(value) => content.extend([(name.clone(), value)]),
                None if is_required => return None,
                None => {}
            }
        }
        Some(ElicitResult::new(ElicitationAction::Accept).with_content(content.into()))
    }

    /// `Some(None)` if the field is skipped, and `None` if no answer fits it.
    async fn answer(&self, name: &str, field: &Value) -> Option<Option<Value>> {
        let label = field["description"].as_str().or(field["title"].as_str()).unwrap_or(name);
        let title = format!("{}: {}", self.title, self.secrets.redact(label));
        let (choices, items) = (choices(field), choices(&field["items"]));
        let labels = |choices: &[(String, Value)]| choices.iter().map(|(label, _)| label.clone()).collect::<Vec<_>>();
        let question = match (choices.is_empty(), items.is_empty()) {
            (false, _) => Question::Select { title, options: labels(&choices) },
            (_, false) => {
                Question::Input { title: format!("{title} (any of: {})", labels(&items).join(", ")), placeholder: None }
            }
            _ => Question::Input { title, placeholder: field.get("default").map(label_of) },
        };
        for _ in 0..MOST_TRIES {
            let Some(Answer::Text(text)) = self.person.ask(question.clone()).await else { return Some(None) };
            let pick = |among: &[(String, Value)], text: &str| {
                among.iter().find(|(label, _)| label.trim() == text.trim()).map(|(_, value)| value.clone())
            };
            let value = match field["type"].as_str() {
                _ if text.trim().is_empty() => return Some(None),
                _ if !choices.is_empty() => pick(&choices, &text),
                Some("array") => text.split(',').map(|item| pick(&items, item)).collect::<Option<Value>>(),
                Some("integer") => text.trim().parse::<i64>().ok().map(Value::from),
                Some("number") => text.trim().parse().ok().map(Value::Number),
                _ => Some(text.into()),
            };
            if value.is_some() {
                return Some(value);
            }
            self.person.notify(&format!("That is not a valid {}.", label_of(&field["type"])), "warning");
        }
        None
    }
}

/// The labels and values of a field that has a fixed set of them.
fn choices(field: &Value) -> Vec<(String, Value)> {
    if field["type"] == "boolean" {
        return vec![("Yes".into(), true.into()), ("No".into(), false.into())];
    }
    let list = |keyword: &str| field[keyword].as_array().into_iter().flatten();
    let titled = list("oneOf").chain(list("anyOf")).map(|option| (label_of(&option["title"]), option["const"].clone()));
    list("enum").map(|value| (label_of(value), value.clone())).chain(titled).collect()
}

fn label_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}
