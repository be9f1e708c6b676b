//! A search's result: lines up to the size limit, then notices of what was left out.

use pier_core::ToolOutput;
use serde_json::{Map, Value, json};

use crate::truncation::{MAX_BYTES, Size, Totals, Truncation};

#[derive(Default)]
pub(super) struct Listing {
    /// A little more than fits. Further lines are only counted.
    text: String,
    totals: Totals,
}

/// A sentence for the model, and a member of the result's details.
pub(super) struct Notice {
    pub text: String,
    pub detail: (&'static str, Value),
}

/// The most items that a call wants.
#[derive(Clone, Copy)]
pub(super) struct Limit(pub u64);

impl Limit {
    pub fn new(given: Option<f64>, default: u64) -> Self {
        Self(given.map_or(default, |given| (given as u64).max(1)))
    }

    pub fn reached(self, items: &str, advice: &str, detail: &'static str) -> Notice {
        let (limit, double) = (self.0, self.0.saturating_mul(2));
        let text = format!("{limit} {items} limit reached. Use limit={double} for more{advice}");
        Notice { text, detail: (detail, limit.into()) }
    }
}

impl Listing {
    pub fn push(&mut self, line: &str) {
        let separator = if self.totals.lines == 0 { "" } else { "\n" };
        if self.text.len() <= MAX_BYTES {
            self.text.extend([separator, line]);
        }
        self.totals.lines += 1;
        self.totals.bytes += (separator.len() + line.len()) as u64;
    }

    pub fn len(&self) -> u64 {
        self.totals.lines
    }

    pub fn finish(mut self, if_empty: &str, count: Option<Notice>, last: Option<Notice>) -> ToolOutput {
        if self.len() == 0 {
            return ToolOutput::text(if_empty);
        }
        let size = (self.text.len() > MAX_BYTES).then(|| {
            let truncation = Truncation::head_by_size(&self.text, self.totals);
            self.text.clone_from(&truncation.content);
            Notice {
                text: format!("{} limit reached", Size(MAX_BYTES as u64)),
                detail: ("truncation", json!(truncation)),
            }
        });
        let notices = [count, size, last].into_iter().flatten();
        let (texts, details): (Vec<_>, Map<_, _>) =
            notices.map(|Notice { text, detail: (name, value) }| (text, (name.to_owned(), value))).unzip();
        if texts.is_empty() {
            return ToolOutput::text(self.text);
        }
        ToolOutput {
            details: Some(details.into()),
            ..ToolOutput::text(format!("{}\n\n[{}]", self.text, texts.join(". ")))
        }
    }
}
