//! An answer: one read-only turn, whose text becomes the task's comment.

use pier_codex::{Stop, Task};
use pier_runner::Ask;
use serde::Deserialize;
use serde_json::json;

use super::{Driver, briefing, finish, standing};
use crate::assignment::Assignment;

const INSTRUCTIONS: &str = include_str!("../../prompts/answer.md");
const MOST_CHARACTERS: usize = 20_000;

#[derive(Deserialize)]
struct Reply {
    answer: String,
}

pub async fn write(driver: &Driver, task: &Task<Assignment>) -> Result<(), Stop> {
    let pull = standing::pull(driver, task).await?;
    let checkout = standing::check_out(driver, &pull).await?;
    let ask = Ask {
        prompt: &briefing::prompt(INSTRUCTIONS, &briefing::facts(driver, task, &pull, &checkout).await?),
        schema: &json!({
            "type": "object",
            "properties": {"answer": {"type": "string"}},
            "required": ["answer"],
            "additionalProperties": false,
        }),
        access: pier_runner::Access::ReadOnly,
        resume: false,
        agents_md: false,
        files: &[],
    };
    let fits = |reply: &Reply| match reply.answer.trim().chars().count() {
        1..=MOST_CHARACTERS => Ok(()),
        _ => Err(format!("the answer must have 1 to {MOST_CHARACTERS} characters")),
    };
    let Reply { answer } = driver.ask(ask, fits).await?;
    if standing::pull(driver, task).await?.head.sha != checkout.head {
        return standing::start_over(driver).await;
    }
    finish(driver, answer).await
}
