use std::sync::Arc;

use parking_lot::Mutex;
use pier_core::{Entry, EntryBody, Marker};
use pier_model::Message;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A conversation. A run in it sees all that came before, tool calls included.
///
/// A thread holds its own history, and only a run that succeeds adds to it. It belongs to no agent, and serde stores
/// and restores it. Clones are the same thread, and its runs take turns.
///
/// With a [durable](crate::AgentBuilder::durable) agent, the history is in the agent's folder instead, under the
/// thread's id, and includes what failed runs did.
///
/// ```
/// use pier_agent::{Agent, Thread};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # use pier_testkit::{Answer, ScriptedModel};
/// # let model = ScriptedModel::sequence(vec![Answer::text("Noted."), Answer::text("42")]);
/// # let agent = Agent::builder("anthropic/claude-sonnet-4-6").provider("anthropic", model.as_anthropic()).build()?;
/// let thread = Thread::new();
/// agent.run("Remember the number 42.").thread(&thread).await?;
/// let saved = serde_json::to_string(&thread)?;
///
/// let thread: Thread = serde_json::from_str(&saved)?;
/// let answer = agent.run("Which number was it?").thread(&thread).await?;
/// assert_eq!(answer.text, "42");
/// assert_eq!(thread.messages().len(), 4);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Thread(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    id: String,
    entries: Mutex<Vec<Arc<Entry>>>,
    turn: tokio::sync::Mutex<()>,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    id: String,
    entries: Vec<Arc<Entry>>,
}

impl Thread {
    /// An empty thread, with a new UUID as its id.
    pub fn new() -> Self {
        Self::with_id(uuid::Uuid::now_v7())
    }

    /// An empty thread with an id of your choice, which extensions see as the session's.
    pub fn with_id(id: impl ToString) -> Self {
        Self::of(Saved { id: id.to_string(), entries: Vec::new() })
    }

    /// The id that it was made with.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// A thread with the same id and history, which goes its own way from here.
    #[must_use]
    pub fn fork(&self) -> Self {
        Self::of(self.saved())
    }

    /// The prompts, replies and tool results that it holds, oldest first.
    pub fn messages(&self) -> Vec<Arc<Message>> {
        messages_of(&self.0.entries.lock())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.entries.lock().is_empty()
    }

    pub(crate) async fn turn(&self) -> tokio::sync::MutexGuard<'_, ()> {
        self.0.turn.lock().await
    }

    /// What a run starts from. The first entry gives the session its id.
    pub(crate) fn history(&self) -> Vec<Arc<Entry>> {
        let mut entries = self.0.entries.lock().clone();
        if entries.is_empty() {
            let body = EntryBody::Marker(Marker::Session { session_id: self.0.id.clone() });
            entries.push(Arc::new(Entry {
                body,
                id: "session".into(),
                parent_id: None,
                timestamp: jiff::Timestamp::now(),
            }));
        }
        entries
    }

    pub(crate) fn set_history(&self, entries: Vec<Arc<Entry>>) {
        *self.0.entries.lock() = entries;
    }

    fn of(Saved { id, entries }: Saved) -> Self {
        Self(Arc::new(Shared { id, entries: Mutex::new(entries), turn: tokio::sync::Mutex::default() }))
    }

    fn saved(&self) -> Saved {
        Saved { id: self.0.id.clone(), entries: self.0.entries.lock().clone() }
    }
}

impl Default for Thread {
    fn default() -> Self {
        Self::new()
    }
}

impl Serialize for Thread {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.saved().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Thread {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Saved::deserialize(deserializer).map(Self::of)
    }
}

pub(crate) fn messages_of(entries: &[Arc<Entry>]) -> Vec<Arc<Message>> {
    let message = |entry: &Arc<Entry>| match &entry.body {
        EntryBody::Message { message } if !matches!(**message, Message::System(_)) => Some(message.clone()),
        _ => None,
    };
    entries.iter().filter_map(message).collect()
}
