//! Pier's own buttons, and the data that a tap on one brings back.

use pier_botapi::{Button, OWN_DATA};
use serde::{Deserialize, Serialize};
use serde_json::json;

/// Each has an id of 36 bytes. The names are short, because a button holds 64.
#[derive(Serialize, Deserialize)]
pub enum Control {
    /// Of a run.
    #[serde(rename = "s")]
    Stop(String),
    /// A question's option, by its place. Yes and no are the first and the second.
    #[serde(rename = "o")]
    Choose(String, usize),
    #[serde(rename = "d")]
    Dismiss(String),
    #[serde(rename = "a")]
    Approve(String),
    #[serde(rename = "r")]
    Reject(String),
    #[serde(rename = "c")]
    Reconcile(String),
}

impl Control {
    pub fn button(&self, label: &str) -> Button {
        Button::data(label, format!("{OWN_DATA}{}", json!(self)))
    }

    pub fn of(data: &str) -> Option<Self> {
        serde_json::from_str(data.strip_prefix(OWN_DATA)?).ok()
    }
}

/// Not zero, and the same in every process. A run's id ends in random digits.
pub fn draft_id(run: &str) -> i64 {
    let digits = run.get(run.len().saturating_sub(7)..).unwrap_or_default();
    i64::from_str_radix(digits, 16).unwrap_or_default() + 1
}
