use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Starts the data of Pier's own buttons. Markdown cannot make such a button, so a model cannot forge an approval.
pub const OWN_DATA: &str = "pier:";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Button {
    pub label: String,
    pub action: Action,
    /// `primary`, `success` or `danger`.
    pub style: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    /// 1 to 64 bytes, which a tap brings back.
    Data(String),
    Url(String),
    Copy(String),
    Disabled,
}

impl Button {
    pub fn data(label: impl Into<String>, data: impl Into<String>) -> Self {
        Self { label: label.into(), action: Action::Data(data.into()), style: None }
    }

    pub fn url(label: impl Into<String>, url: impl Into<String>) -> Self {
        Self { label: label.into(), action: Action::Url(url.into()), style: None }
    }

    fn json(&self) -> Value {
        let mut button = match &self.action {
            Action::Data(data) => json!({ "callback_data": data }),
            Action::Url(url) => json!({ "url": url }),
            Action::Copy(text) => json!({ "copy_text": { "text": text } }),
            Action::Disabled => json!({ "disabled": {} }),
        };
        button["text"] = self.label.as_str().into();
        if let Some(style) = &self.style {
            button["style"] = style.as_str().into();
        }
        button
    }
}

pub(crate) fn markup(keyboard: &[Vec<Button>]) -> Value {
    let rows = keyboard.iter().map(|row| row.iter().map(Button::json).collect::<Value>());
    json!({ "inline_keyboard": rows.collect::<Value>() })
}
