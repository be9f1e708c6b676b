//! The read-only turn in which Codex decides what new messages ask for, and shows the words that say so.

use pier_runner::{Access, Ask};
use serde::Deserialize;
use serde_json::{Value, json};

use super::conversation::Conversation;
use super::{Coding, ask, finish, head, publication};
use crate::settings::within;
use crate::{Driver, Stop, Task};

/// In characters.
const LONGEST_REPLY: usize = 12_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reading {
    intent: Intent,
    evidence: String,
    publish_request: Option<String>,
    reply: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Intent {
    Implement,
    Analyze,
    Uncertain,
}

pub async fn read(driver: &Driver<Coding>, task: &Task<Coding>, conversation: &Conversation) -> Result<(), Stop> {
    publication::check_standing(driver, task).await?;
    driver.restore(&head(task)).await?;
    let prompt = format!("{}\n{}", include_str!("../../prompts/intake.md"), conversation.transcript());
    let (access, schema) = (Access::ReadOnly, schema());
    let turn = Ask { prompt: &prompt, schema: &schema, access, resume: false, agents_md: true, files: &[] };
    let reading = match driver.ask(turn, |reading: &Reading| reading.verify(conversation)).await {
        Err(stop) if stop.code == "coding_output_invalid" => {
            Err(Stop::failed("coding_intent_unverified", stop.message))
        }
        reading => reading,
    }?;

    let revision = conversation.revision();
    let settle = |task: &mut Task<Coding>| {
        // With yet newer input, all of it is read again together.
        if task.work.conversation().map(Conversation::revision) != Some(revision) {
            return;
        }
        task.work.converse(|it| (it.read, it.wants_pull) = (revision, reading.publish_request().is_some()));
        match reading.intent {
            Intent::Implement => task.begin_round(),
            Intent::Analyze => finish(task, &reading.reply, ""),
            Intent::Uncertain => ask(task, &reading.reply),
        }
    };
    driver.update(settle).await
}

impl Reading {
    fn publish_request(&self) -> Option<&str> {
        self.publish_request.as_deref().filter(|words| !words.trim().is_empty())
    }

    fn verify(&self, conversation: &Conversation) -> Result<(), String> {
        let was_said = |words: &str, since: usize| {
            !words.trim().is_empty() && conversation.inputs().skip(since).any(|input| input.contains(words.trim()))
        };
        if self.intent != Intent::Uncertain && !was_said(&self.evidence, conversation.read) {
            return Err("evidence must be copied exactly from a new message of the maintainer's".into());
        }
        if self.publish_request().is_some_and(|words| !was_said(words, 0)) {
            return Err("publishRequest must be null, or copied exactly from a message of the maintainer's".into());
        }
        let shortest = usize::from(self.intent != Intent::Implement);
        within("the length of reply", self.reply.trim().chars().count(), shortest..=LONGEST_REPLY)
    }
}

fn schema() -> Value {
    json!({
        "type": "object",
        "properties": {
            "intent": { "type": "string", "enum": ["implement", "analyze", "uncertain"] },
            "evidence": { "type": "string" },
            "publishRequest": { "type": ["string", "null"] },
            "reply": { "type": "string" },
        },
        "required": ["intent", "evidence", "publishRequest", "reply"],
        "additionalProperties": false,
    })
}
