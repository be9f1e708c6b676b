//! What Codex is told. Every text of a person's is a JSON value below fixed instructions.

use pier_codex::{Stop, Task};
use pier_github::{Operation, marker, member_of};
use pier_runner::{Access, Checkout, Command, Phase};
use pier_service::chats::clip;
use serde_json::{Value, json};

use super::Driver;
use crate::assignment::{Assignment, Request};
use crate::pull::{Comment, Pull};

const GROUND_RULES: &str = include_str!("../../prompts/ground-rules.md");
const MOST_GUIDANCE_CHARACTERS: usize = 32_000;
const MOST_CHARACTERS: usize = 4_000;
const COMMENTS_READ: usize = 1_000;
const COMMENTS_TOLD: usize = 40;

pub async fn facts(driver: &Driver, task: &Task<Assignment>, pull: &Pull, checkout: &Checkout) -> Result<Value, Stop> {
    let request = |Request { comment, question, .. }: &Request| {
        let mut told = told(comment, &comment.body);
        if let Some(question) = question {
            told["inReplyToYourQuestion"] = json!(question);
        }
        told
    };
    Ok(json!({
        "repository": task.repository.full_name,
        "head": checkout.head,
        "mergeBase": checkout.merge_base,
        "guidance": guidance(driver, &pull.base.sha).await?,
        "pullRequest": {
            "number": pull.heading.number,
            "title": pull.heading.title,
            "description": clip(pull.body.as_deref().unwrap_or_default(), MOST_CHARACTERS),
        },
        "discussion": discussion(driver, task).await?,
        "requests": task.work.requests.iter().map(request).collect::<Vec<_>>(),
    }))
}

pub fn prompt(instructions: &str, facts: &Value) -> String {
    format!("{instructions}\n{GROUND_RULES}\n{facts:#}")
}

/// The base's `AGENTS.md`, in place of the pull request's own.
async fn guidance(driver: &Driver, base: &str) -> Result<Option<String>, Stop> {
    let words = ["git", "cat-file", "blob", &format!("{base}:AGENTS.md")];
    let command = Command { phase: Phase::Prepare, words: &words, access: Access::ReadOnly, network: false };
    let output = driver.job.run(command).await?;
    Ok((output.code == 0).then(|| clip(&output.stdout, MOST_GUIDANCE_CHARACTERS)))
}

/// The latest comments and reviews of the maintainers and the bot. Anyone else's could steer a fix.
async fn discussion(driver: &Driver, task: &Task<Assignment>) -> Result<Vec<Value>, Stop> {
    let (access, target) = (driver.access(Operation::Review).await?, driver.target().await?);
    let workspace = driver.workspace().await?;
    let (number, bot, own) = (task.work.number, target.connection.bot_login(), marker(&task.id));
    let mut comments: Vec<Comment> = Vec::new();
    for path in
        [format!("/issues/{number}/comments"), format!("/pulls/{number}/reviews"), format!("/pulls/{number}/comments")]
    {
        comments.extend(access.list::<Comment>(&path, &[], COMMENTS_READ).await?);
    }
    comments.retain(|comment| {
        let is_trusted = comment.user.as_ref().is_some_and(|user| {
            user.login == bot || member_of(&workspace, user.id).is_some_and(|member| target.is_maintainer(&member))
        });
        let is_request = task.work.requests.iter().any(|request| request.comment.html_url == comment.html_url);
        is_trusted && !is_request && !comment.body.is_empty() && !comment.body.ends_with(&own)
    });
    comments.sort_by(|a, b| a.created_at.cmp(&b.created_at));
    let latest = &comments[comments.len().saturating_sub(COMMENTS_TOLD)..];
    Ok(latest.iter().map(|comment| told(comment, &clip(&comment.body, MOST_CHARACTERS))).collect())
}

fn told(comment: &Comment, text: &str) -> Value {
    let mut told = json!({"author": comment.user.as_ref().map(|user| &user.login), "text": text});
    if let Some(path) = &comment.path {
        // A hunk ends at the line that the comment is on.
        let code = comment.diff_hunk.as_deref().and_then(|hunk| hunk.lines().next_back());
        told["on"] = json!({"path": path, "line": comment.line, "code": code.map(|code| clip(code, 300))});
    }
    told
}
