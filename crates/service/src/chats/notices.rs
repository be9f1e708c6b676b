//! What plugins tell the person. In a chat it is posted, since for many commands it is the only answer.

use parking_lot::Mutex;
use pier_core::Control;
use pier_store::{ChatName, Store};
use tokio::task::JoinHandle;

use super::Note;

/// Each is a message, so a plugin in a loop must not fill the chat.
const MOST_PER_RUN: usize = 20;

pub(crate) struct Notices {
    store: Store,
    workspace: String,
    thread: String,
    latest: Mutex<Latest>,
}

#[derive(Default)]
struct Latest {
    run: String,
    count: usize,
    posting: Option<JoinHandle<()>>,
}

impl Notices {
    /// `None` unless the thread is a chat's.
    pub fn of(store: &Store, workspace: &str, thread: &str) -> Option<Self> {
        ChatName::of(thread)?;
        Some(Self {
            store: store.clone(),
            workspace: workspace.into(),
            thread: thread.into(),
            latest: Mutex::default(),
        })
    }

    /// Posts in the order of the calls, and keeps the run from ending first.
    pub fn post(&self, run: &str, control: Option<&Control>, text: String) {
        let mut latest = self.latest.lock();
        if latest.run != run {
            (latest.run, latest.count) = (run.to_owned(), 0);
        }
        latest.count += 1;
        if latest.count > MOST_PER_RUN {
            return;
        }
        let letter = Note::Text(text).letter(uuid::Uuid::now_v7().to_string(), &self.thread, Some(run));
        let (store, workspace, earlier) = (self.store.clone(), self.workspace.clone(), latest.posting.take());
        let (hold, control) = (control.and_then(|control| control.hold().ok()), control.cloned());
        latest.posting = Some(tokio::spawn(async move {
            if let Some(earlier) = earlier {
                earlier.await.ok();
            }
            // So that it follows the reply that it may be about.
            if let Some(control) = control {
                control.commit().await.ok();
            }
            if let Err(error) = store.post(&workspace, letter).await {
                tracing::warn!(workspace, %error, "Cannot post a plugin's notice");
            }
            drop(hold);
        }));
    }
}
