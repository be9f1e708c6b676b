//! A fix: Codex's loop of change, check and repair, then one fast-forward push to the pull request's branch.

use pier_codex::{Outcome, Stop, Task, TaskState};
use pier_github::Operation;
use pier_runner::{Lease, Revision};

use super::{Driver, briefing, finish, standing};
use crate::assignment::Assignment;
use crate::inert::code_span;
use crate::pull::Pull;

const INSTRUCTIONS: &str = include_str!("../../prompts/fix.md");

pub async fn implement(driver: &Driver, task: &Task<Assignment>) -> Result<(), Stop> {
    let pull = fixable(driver, task).await?;
    let checkout = standing::check_out(driver, &pull).await?;
    let request = briefing::prompt(INSTRUCTIONS, &briefing::facts(driver, task, &pull, &checkout).await?);
    let outcome = driver.implement(&request, &Revision::Branch(pull.head.branch.clone()), false).await?;
    if !matches!(outcome, Outcome::Checked(_)) {
        standing::pull(driver, task).await?;
    }
    match outcome {
        Outcome::Unchanged { summary } => finish(driver, format!("I changed nothing.\n\n{summary}")).await,
        Outcome::Question(question) => {
            let ask = |task: &mut Task<Assignment>| {
                task.question = Some(question.clone());
                task.state = TaskState::Waiting;
            };
            driver.update(ask).await
        }
        Outcome::Checked(work) => {
            let checks: Vec<_> = work.checks.iter().map(|check| format!("- {}", code_span(check))).collect();
            let keep = |task: &mut Task<Assignment>| {
                task.summary = Some(format!("{}\n\nThese checks passed:\n\n{}", work.summary, checks.join("\n")));
                task.work.branch = Some(pull.head.branch.clone());
                task.state = TaskState::Publishing;
            };
            driver.update(keep).await
        }
    }
}

pub async fn publish(driver: &Driver, task: &Task<Assignment>) -> Result<(), Stop> {
    let Some(branch) = &task.work.branch else { return standing::start_over(driver).await };
    // A push that may have landed is only looked for. One that has not is authorised anew.
    let may_have_landed =
        task.has_begun("push") && task.parent() != Some(&driver.access(Operation::Checkout).await?.head(branch).await?);
    if !may_have_landed && fixable(driver, task).await?.head.branch != *branch {
        return standing::start_over(driver).await;
    }
    let Some(commit) = driver.push(branch, Lease::AtParent).await? else { return standing::start_over(driver).await };
    let conclude = |task: &mut Task<Assignment>| {
        task.work.result = Some(format!("I pushed {commit}.\n\n{}", task.summary.as_deref().unwrap_or_default()));
        task.state = TaskState::Succeeded;
    };
    driver.update(conclude).await
}

async fn fixable(driver: &Driver, task: &Task<Assignment>) -> Result<Pull, Stop> {
    let (pull, target) = (standing::pull(driver, task).await?, driver.target().await?);
    let obstacle = if pull.head.repo.as_ref().is_none_or(|repository| repository.id != task.repository.id) {
        "the pull request comes from a fork".into()
    } else if pull.base.branch != target.base() {
        format!("fixes go only to pull requests against {}", code_span(target.base()))
    } else if pull.head.branch == target.repository.default_branch {
        "the pull request comes from the default branch".into()
    } else {
        return Ok(pull);
    };
    Err(Stop::failed("review_fix_unavailable", obstacle))
}
