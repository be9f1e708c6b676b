use async_trait::async_trait;
use serde::{Deserialize, Serialize};

/// A person whom plugins can ask. Whatever shows a thread implements this, or has none.
#[async_trait]
pub trait Dialogs: Send + Sync {
    /// `None` if the person dismissed the question. Dropping the future withdraws it.
    async fn ask(&self, question: Question) -> Option<Answer>;

    /// `level` is `info`, `warning` or `error`.
    fn notify(&self, text: &str, level: &str);
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Question {
    Confirm {
        title: String,
        message: String,
    },
    /// Answered with the text of one option.
    Select {
        title: String,
        options: Vec<String>,
    },
    Input {
        title: String,
        placeholder: Option<String>,
    },
    Editor {
        title: String,
        prefill: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Answer {
    Confirmed(bool),
    Text(String),
}
