//! What `codex exec --json` prints: an event on each line.

use serde_json::Value;

#[derive(Default)]
pub(super) struct Events {
    pub thread: Option<String>,
    /// The latest.
    pub message: String,
    pub failure: Option<String>,
    pub is_complete: bool,
}

impl Events {
    /// Gives what the log says of these lines.
    pub fn take(&mut self, lines: &[u8]) -> String {
        let events = lines.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
        events.filter_map(|event: Value| self.take_event(&event)).map(|said| format!("{}\n", said.trim_end())).collect()
    }

    fn take_event(&mut self, event: &Value) -> Option<String> {
        let item = &event["item"];
        match (text(&event["type"]), text(&item["type"])) {
            ("thread.started", _) => {
                // It comes back as an argument.
                let is_id =
                    |id: &&str| id.len() == 36 && id.split('-').all(|part| u64::from_str_radix(part, 16).is_ok());
                self.thread = event["thread_id"].as_str().filter(is_id).map(str::to_owned);
                None
            }
            ("turn.completed", _) => {
                self.is_complete = true;
                None
            }
            ("turn.failed", _) => {
                self.failure = Some(text(&event["error"]["message"]).to_owned());
                None
            }
            ("error", _) => Some(format!("[{}]", text(&event["message"]))),
            ("item.started", "command_execution") => Some(format!("$ {}", text(&item["command"]))),
            ("item.completed", "command_execution") => {
                Some(format!("{}[exit {}]", text(&item["aggregated_output"]), item["exit_code"]))
            }
            ("item.completed", "file_change") => {
                let changes = item["changes"].as_array()?.iter();
                Some(changes.map(|change| format!("[{} {}]\n", text(&change["kind"]), text(&change["path"]))).collect())
            }
            ("item.completed", "agent_message") => {
                self.message = text(&item["text"]).to_owned();
                Some(self.message.clone())
            }
            ("item.completed", "reasoning") => Some(text(&item["text"]).to_owned()),
            ("item.completed", "error") => Some(format!("[{}]", text(&item["message"]))),
            _ => None,
        }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
