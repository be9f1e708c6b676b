//! What a direct task's maintainer and Codex have said to each other.

use pier_service::team::Said;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const MOST_INPUTS: usize = 100;
/// In characters, of all the maintainer's messages.
const MOST_TEXT: usize = 200_000;

#[derive(Default, Serialize, Deserialize)]
pub struct Conversation {
    lines: Vec<Line>,
    /// How many of the inputs Codex has read.
    pub read: usize,
    /// The maintainer has asked for a pull request.
    pub wants_pull: bool,
}

#[derive(Serialize, Deserialize)]
enum Line {
    /// A stored message of the maintainer's, word for word.
    Input {
        id: String,
        text: String,
    },
    Reply(String),
}

impl Conversation {
    /// A message that it has already is left out. False if there is no room.
    pub fn add(&mut self, Said { id, text, .. }: &Said) -> bool {
        if self.has(id) {
            return true;
        }
        let length: usize = self.inputs().chain([text.as_str()]).map(|text| text.chars().count()).sum();
        let has_room = self.revision() < MOST_INPUTS && length <= MOST_TEXT;
        self.lines.extend(has_room.then(|| Line::Input { id: id.clone(), text: text.clone() }));
        has_room
    }

    pub fn reply(&mut self, text: &str) {
        self.lines.push(Line::Reply(text.into()));
    }

    pub fn has(&self, message: &str) -> bool {
        self.lines.iter().any(|line| matches!(line, Line::Input { id, .. } if id == message))
    }

    /// The number of its inputs.
    pub fn revision(&self) -> usize {
        self.inputs().count()
    }

    pub fn has_news(&self) -> bool {
        self.read < self.revision()
    }

    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        self.lines
            .iter()
            .filter_map(|line| if let Line::Input { text, .. } = line { Some(text.as_str()) } else { None })
    }

    /// For a prompt. It is JSON, so that no message can pass for another's.
    pub fn transcript(&self) -> String {
        let mut inputs = 0;
        let shown = self.lines.iter().map(|line| match line {
            Line::Reply(text) => json!({ "from": "you", "text": text }),
            Line::Input { text, .. } => {
                inputs += 1;
                let mut shown = json!({ "from": "maintainer", "text": text });
                if inputs > self.read {
                    shown["new"] = true.into();
                }
                shown
            }
        });
        format!("{}\n{:#}", include_str!("../../prompts/conversation.md"), shown.collect::<Value>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_takes_100_messages_and_200_000_characters() {
        let said = |id: usize, length: usize| Said {
            id: id.to_string(),
            text: "é".repeat(length),
            member: "ann".into(),
            run: "run".into(),
        };
        let mut many = Conversation::default();
        assert!((0..100).all(|id| many.add(&said(id, 1))));
        assert!(!many.add(&said(100, 1)) && many.add(&said(99, 1)));

        let mut long = Conversation::default();
        assert!(long.add(&said(0, 199_999)) && !long.add(&said(1, 2)) && long.add(&said(2, 1)));
        assert_eq!((many.revision(), long.revision()), (100, 2));
    }
}
