//! Wake-ups. They carry no data: a subscriber that wakes looks at what is stored.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Topic {
    /// A run may be due.
    Work,
    /// The run was claimed, added entries, was put down or ended.
    Run(String),
    /// The run was steered or cancelled. This is for its holder.
    Orders(String),
    Workspace(String),
    /// The workspace's chats may be owed more.
    Outbox(String),
    /// Some workspace's channel was set up, or its seat was left.
    Channels,
    /// A timer was set.
    Timers,
    /// A record that is due or held has changed.
    Jobs,
    /// An action is being sent, and so may come to be in doubt.
    Actions,
}

#[derive(Default)]
pub(crate) struct Wakes {
    topics: Mutex<HashMap<Topic, watch::Sender<()>>>,
    /// To other processes, where they can be told.
    relay: Option<mpsc::UnboundedSender<Topic>>,
}

/// Subscribe first and then look, and no change is missed.
pub struct Subscription {
    wakes: Arc<Wakes>,
    topic: Topic,
    changes: watch::Receiver<()>,
}

impl Wakes {
    pub fn relayed(relay: mpsc::UnboundedSender<Topic>) -> Self {
        Self { topics: Mutex::default(), relay: Some(relay) }
    }

    pub fn subscribe(self: &Arc<Self>, topic: Topic) -> Subscription {
        let changes = self.topics.lock().entry(topic.clone()).or_default().subscribe();
        Subscription { wakes: self.clone(), topic, changes }
    }

    pub fn is_watched(&self, topic: &Topic) -> bool {
        self.topics.lock().contains_key(topic)
    }

    /// Wakes subscribers in every process.
    pub fn announce(&self, topic: Topic) {
        self.wake(&topic);
        if let Some(relay) = &self.relay {
            // Once this process has left, it has nobody to tell.
            let _ = relay.send(topic);
        }
    }

    /// Wakes subscribers in this process.
    pub fn wake(&self, topic: &Topic) {
        if let Some(subscribers) = self.topics.lock().get(topic) {
            subscribers.send_replace(());
        }
    }

    /// For when anything may have changed.
    pub fn wake_all(&self) {
        self.topics.lock().values().for_each(|subscribers| subscribers.send_replace(()));
    }
}

impl Subscription {
    /// Returns once the topic may have changed since the subscription began or this last returned. Cancel-safe.
    pub async fn changed(&mut self) {
        // The sender outlives its last subscription.
        let _ = self.changes.changed().await;
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut topics = self.wakes.topics.lock();
        // Unsubscribed under the lock, so that one of two that leave together is the last.
        self.changes = watch::channel(()).1;
        if topics.get(&self.topic).is_some_and(watch::Sender::is_closed) {
            topics.remove(&self.topic);
        }
    }
}
