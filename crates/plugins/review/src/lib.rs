//! Review Bot: reviews of pull requests, and answers and fixes that maintainers ask for in comments.
//!
//! `routes` takes a webhook, `intake` turns it into a task, and Codex's driver takes that through `workflow`.

mod anchors;
mod assignment;
mod event;
mod inert;
mod intake;
mod plan;
mod pull;
mod report;
mod routes;
mod settings;
mod tag;
mod workflow;

use async_trait::async_trait;
use pier_codex::Codex;
use pier_server::TeamBuiltin;
use pier_service::team::{Declaration, TeamPlugin};
use pier_service::{Service, Workspace};
use utoipa_axum::router::OpenApiRouter;

pub use anchors::{Anchors, ChangedFile, Side};
pub use event::{Change, Event};
pub use inert::{code_span, inert};
pub use plan::{Plan, PlanError};
pub use pull::Place;
pub use report::{Findings, Report};
pub use settings::ReviewSettings;
pub use tag::Command;

const NAME: &str = "review";

static DECLARATION: Declaration = Declaration {
    name: NAME,
    title: "Review Bot",
    summary: "Reviews pull requests, and answers or pushes a fix when a maintainer tags it.",
    tools: &[],
};

pub struct Review;

#[async_trait]
impl TeamPlugin for Review {
    fn declaration(&self) -> &'static Declaration {
        &DECLARATION
    }

    fn is_enabled(&self, workspace: &Workspace) -> bool {
        workspace.settings::<ReviewSettings>().is_ok_and(|settings| settings.value.enabled)
    }
}

impl TeamBuiltin for Review {
    fn open(service: &Service) -> Self {
        Codex::host::<assignment::Assignment>(service);
        Self
    }

    fn routes() -> OpenApiRouter<Service> {
        routes::routes()
    }
}
