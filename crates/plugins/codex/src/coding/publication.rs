//! What a task writes to GitHub: its issue, its commits and its pull request.

use pier_github::{Access, GithubError, Operation, Permission, Written, account_of, marked};
use pier_runner::{Lease, RunnerError};
use serde_json::{Value, json};

use super::{Coding, branch, finish};
use crate::markdown::fenced;
use crate::tasks::Progress;
use crate::{Driver, Link, Stop, Task, TaskState, Work};

const ISSUE: &str = "issue";
const PULL: &str = "pull";

/// What only GitHub knows: that the pull request is still open, and that a maintainer who is linked may still push.
pub async fn check_standing(driver: &Driver<Coding>, task: &Task<Coding>) -> Result<(), Stop> {
    let account = account_of(&*driver.workspace().await?, &task.member);
    if account.is_none() && task.pull.is_none() {
        return Ok(());
    }
    let access = driver.access(Operation::Checkout).await?;
    if let Some(account) = account
        && access.permission_of(&account).await? < Permission::Write
    {
        let cause = format!("{} may not push to the repository on GitHub", account.login);
        return Err(Stop::cancelled("coding_maintainer_required", cause));
    }
    if let Some(Link { number, .. }) = &task.pull
        && access.get::<Value>(&format!("/pulls/{number}"), &[]).await?["state"] != "open"
    {
        return Err(Stop::failed("coding_pr_closed", format!("pull request {number} has been closed or merged")));
    }
    Ok(())
}

pub async fn create_issue(driver: &Driver<Coding>, task: &Task<Coding>, title: &str, body: &str) -> Result<(), Stop> {
    if task.state != TaskState::CreatingIssue {
        // No issue is made for work that could not start.
        driver.check_readiness().await?;
        check_standing(driver, task).await?;
        return driver.update(|task| task.state = TaskState::CreatingIssue).await;
    }
    let access = driver.access(Operation::Issue).await?;
    let issue = driver.once(ISSUE, access.create_issue(&task.id, title, body), access.find_issue(&task.id)).await?;
    let link = Link { number: issue.number, url: issue.url };
    driver.update(|task| (task.state, task.issue) = (TaskState::Working, Some(link.clone()))).await
}

pub async fn publish(driver: &Driver<Coding>, task: &Task<Coding>) -> Result<(), Stop> {
    let work = task.work.checked.as_ref().ok_or(RunnerError::NotPrepared)?;
    if !task.has_begun(Progress::PUSH) && !task.is_in_doubt() {
        check_standing(driver, task).await?;
    }
    if task.progress.is_checked() {
        let lease = if task.progress.pushes > 0 { Lease::AtParent } else { Lease::NewBranch };
        if driver.push(&branch(task), lease).await?.is_none() {
            return driver.update(|task| task.state = TaskState::Working).await;
        }
    }
    let (verb, pull) = match &task.pull {
        Some(pull) => ("Updated", pull.clone()),
        None => {
            let access = driver.access(Operation::Publication).await?;
            ("Opened draft", driver.once(PULL, open_pull(&access, task, work), find_pull(&access, task)).await?)
        }
    };
    let news = format!("{verb} [pull request {}]({}). The checks have passed.", pull.number, pull.url);
    let settle = |task: &mut Task<Coding>| {
        task.pull = Some(pull.clone());
        finish(task, &work.summary, &news);
    };
    driver.update(settle).await
}

async fn open_pull(access: &Access, task: &Task<Coding>, work: &Work) -> Written<Link> {
    let closes = task.issue.as_ref().map_or_else(String::new, |issue| format!("Closes #{}.\n\n", issue.number));
    let body = format!("{closes}{}\n\nChecked with:\n\n{}", work.body.trim(), fenced(&work.checks.join("\n")));
    let pull = json!({
        "title": work.title.trim(),
        "body": marked(&body, &task.id),
        "head": branch(task),
        "base": task.work.base,
        "draft": true,
    });
    match access.post::<Value>("/pulls", &pull).await {
        Written::Done(pull) => link_to(&pull).map_or(Written::Unknown, Written::Done),
        Written::Refused(error) => Written::Refused(error),
        Written::Unknown => Written::Unknown,
    }
}

async fn find_pull(access: &Access, task: &Task<Coding>) -> Result<Option<Link>, GithubError> {
    let owner = access.repository.full_name.split('/').next().unwrap_or_default();
    let head = format!("{owner}:{}", branch(task));
    let pulls: Vec<Value> = access.list("/pulls", &[("state", "all"), ("head", &head)], 100).await?;
    Ok(pulls.iter().find(|pull| access.is_marked(pull, &task.id)).and_then(link_to))
}

fn link_to(pull: &Value) -> Option<Link> {
    Some(Link { number: pull["number"].as_u64()?, url: pull["html_url"].as_str()?.into() })
}
