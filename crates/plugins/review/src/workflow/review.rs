//! A review: one read-only turn at an exact commit, then one post.

use pier_codex::{Stop, Task, TaskState};
use pier_github::{Access, Operation, Written, marked};
use pier_runner::Ask;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Driver, REVIEW, briefing, finish, planning, standing};
use crate::anchors::Anchors;
use crate::assignment::Assignment;
use crate::report::{Findings, Report, skipped};

const INSTRUCTIONS: &str = include_str!("../../prompts/review.md");
const SCHEMA: &str = include_str!("../../prompts/review.schema.json");
const PLAN_FILE: &str = "plan.json";
/// A larger plan is only in its file.
const MOST_PLAN_BYTES_IN_PROMPT: usize = 64 << 10;
const FILES_ANCHORED: usize = 1_000;
const REVIEWS_SEARCHED: usize = 3_000;

#[derive(Serialize, Deserialize)]
struct Posted {
    html_url: String,
}

pub async fn write(driver: &Driver, task: &Task<Assignment>) -> Result<(), Stop> {
    let pull = standing::pull(driver, task).await?;
    let checkout = standing::check_out(driver, &pull).await?;
    let plan = planning::plan(driver, &checkout).await?;
    if plan.files.is_empty() {
        return finish(driver, format!("There is no file to review at {}.{}", checkout.head, skipped(&plan))).await;
    }

    let mut facts = briefing::facts(driver, task, &pull, &checkout).await?;
    let plan_text = format!("{:#}", json!(plan));
    facts["plan"] = if plan_text.len() <= MOST_PLAN_BYTES_IN_PROMPT {
        json!(plan)
    } else {
        json!(format!("Read it from {}/{PLAN_FILE}", pier_runner::FILES))
    };
    let ask = Ask {
        prompt: &briefing::prompt(INSTRUCTIONS, &facts),
        schema: &serde_json::from_str(SCHEMA).map_err(pier_service::ServiceError::internal)?,
        access: pier_runner::Access::ReadOnly,
        resume: false,
        agents_md: false,
        files: &[(PLAN_FILE, &plan_text)],
    };
    let report = Report::new(&checkout.head, &pull.base.branch, &plan, driver.ask(ask, Findings::check).await?);
    let keep = |task: &mut Task<Assignment>| {
        task.summary = Some(report.body(&Anchors::default()));
        task.work.report = Some(report.clone());
        task.state = TaskState::Publishing;
    };
    driver.update(keep).await
}

pub async fn publish(driver: &Driver, task: &Task<Assignment>) -> Result<(), Stop> {
    let Some(report) = &task.work.report else { return standing::start_over(driver).await };
    let access = driver.access(Operation::Review).await?;
    let pull = format!("/pulls/{}", task.work.number);
    let mut anchors = Anchors::default();
    if !task.has_begun(REVIEW) {
        // The files come first: if the head is still the report's afterwards, they were that commit's.
        anchors = Anchors::of(access.list(&format!("{pull}/files"), &[], FILES_ANCHORED).await?);
        let now = standing::pull(driver, task).await?;
        if (&now.head.sha, &now.base.branch) != (&report.head, &report.base) {
            return standing::start_over(driver).await;
        }
    }

    let reviews = format!("{pull}/reviews");
    let send = async {
        match post(&access, &reviews, &task.id, report, &anchors).await {
            // GitHub refuses a whole review for one line that it will not take, and then stores none of it.
            Written::Refused(error) if error.status == Some(422) && !report.comments(&anchors).is_empty() => {
                post(&access, &reviews, &task.id, report, &Anchors::default()).await
            }
            written => written,
        }
    };
    let find = async {
        let all: Vec<Value> = access.list(&reviews, &[], REVIEWS_SEARCHED).await?;
        let own = all.iter().find(|review| access.is_marked(review, &task.id) && review["commit_id"] == *report.head);
        Ok(own.and_then(|review| Posted::deserialize(review).ok()))
    };
    let Posted { html_url } = driver.once(REVIEW, send, find).await?;
    let conclude = |task: &mut Task<Assignment>| {
        task.work.report = None;
        task.work.result =
            Some(format!("I posted [a review]({html_url}) of {}, with {}.", report.head, report.tally()));
        task.state = TaskState::Succeeded;
    };
    driver.update(conclude).await
}

async fn post(access: &Access, path: &str, id: &str, report: &Report, anchors: &Anchors) -> Written<Posted> {
    let review = json!({
        "commit_id": report.head,
        "event": "COMMENT",
        "body": marked(&report.body(anchors), id),
        "comments": report.comments(anchors),
    });
    access.post(path, &review).await
}
