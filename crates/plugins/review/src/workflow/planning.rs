//! Runs Open Code Review. It has no credentials, no network and no model, and its work tree is the base's: the rules,
//! `.gitignore` and `.gitattributes` that choose the files are out of the pull request's reach.

use pier_codex::Stop;
use pier_runner::{Access, Checkout, Command, Job, Output, Phase, RunnerError};
use pier_service::chats::clip;

use super::Driver;
use crate::plan::{Plan, PlanError};

/// Each call checks out the base afresh. This many of the longest paths still fit on a command line.
const PATHS_AT_ONCE: usize = 200;

enum Fault {
    Runner(RunnerError),
    Plan(PlanError),
}

pub async fn plan(driver: &Driver, checkout: &Checkout) -> Result<Plan, Stop> {
    let failed = |message: String| Stop::failed("coding_review_preparation_failed", message);
    let (Some(base), Some(merge_base)) = (&checkout.base, &checkout.merge_base) else {
        return Err(failed("the pull request shares no history with its base".into()));
    };
    let planning = run(&driver.job, [base, &checkout.head, merge_base]);
    driver.step(Phase::Setup, planning, Result::is_ok).await?.map_err(|fault| match fault {
        Fault::Plan(error) => failed(error.to_string()),
        Fault::Runner(error) => error.into(),
    })
}

async fn run(job: &Job, commits @ [base, head, merge_base]: [&str; 3]) -> Result<Plan, Fault> {
    let preview =
        stdout(job.ocr(base, &["delegate", "preview", "--format", "json", "--from", base, "--to", head]).await)?;
    let words = ["git", "-c", "core.quotePath=false", "diff", "--name-status", "-M", merge_base, head];
    let listing = Command { phase: Phase::Setup, words: &words, access: Access::ReadOnly, network: false };
    let mut plan = Plan::select(&preview, &stdout(job.run(listing).await)?, commits).map_err(Fault::Plan)?;

    let files = plan.files.clone();
    let files: Vec<_> = files.iter().map(String::as_str).collect();
    for paths in files.chunks(PATHS_AT_ONCE) {
        let arguments = [&["delegate", "rule", "--format", "json", "--from", base, "--to", head, "--"], paths].concat();
        plan.add_rules(paths, &stdout(job.ocr(base, &arguments).await)?).map_err(Fault::Plan)?;
    }
    Ok(plan)
}

fn stdout(output: Result<Output, RunnerError>) -> Result<String, Fault> {
    match output.map_err(Fault::Runner)? {
        Output { code: 0, stdout, .. } => Ok(stdout),
        Output { tail, .. } => {
            let reason =
                tail.rfind("Error: ").map_or(tail.trim_end().lines().next_back(), |at| Some(tail[at..].trim()));
            Err(Fault::Plan(PlanError(format!("failed: {}", clip(reason.unwrap_or_default(), 500)))))
        }
    }
}
