//! Whether coding tasks and reviews could run, where a workspace has turned them on.

use pier_codex::CodexSettings;
use pier_config::Paths;
use pier_review::ReviewSettings;
use pier_runner::{Runner, RunnerError};
use pier_service::team::Settings;
use pier_store::Inspection;

use super::Finding;
use crate::Context;

pub async fn examine(context: &Context, database: &Inspection) -> Vec<Finding> {
    if !CodexSettings::saved_in(database).iter().any(|settings| settings.enabled) {
        return Vec::new();
    }
    let has_reviews = ReviewSettings::saved_in(database).iter().any(|settings| settings.enabled);
    vec![match probe(context, has_reviews).await {
        Ok(programs) => Finding::ok(format!("a sandbox runs {programs}")),
        Err(error) => Finding::failure(error, "correct that on every worker, or turn Codex off"),
    }]
}

async fn probe(context: &Context, has_reviews: bool) -> Result<String, RunnerError> {
    // Nothing is made in the data folder.
    let folder = tempfile::tempdir()?;
    let paths = Paths { data: folder.path().to_owned(), ..context.paths.clone() };
    let runner = Runner::new(context.env.clone(), &paths, context.secrets.clone(), context.guest_command.0.clone())?;
    let codex = runner.probe().await?;
    Ok(if has_reviews { format!("{codex} and {}", runner.probe_ocr().await?) } else { codex })
}
