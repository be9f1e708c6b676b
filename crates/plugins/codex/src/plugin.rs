//! The built-in, and what its tasks share within a process.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use jiff::Timestamp;
use parking_lot::Mutex;
use pier_github::Github;
use pier_runner::Runner;
use pier_server::TeamBuiltin;
use pier_service::actions::ActionKind;
use pier_service::team::{Caller, Declaration, Job, TeamPlugin, TeamTool};
use pier_service::{Service, ServiceError, Workspace};
use tokio::sync::Semaphore;
use utoipa_axum::router::OpenApiRouter;

use crate::coding::{self, Coding};
use crate::{CodexSettings, Stop, Tasks, Workflow, driver, folders, routes};

static DECLARATION: Declaration = Declaration {
    name: "codex",
    title: "Codex",
    summary: "Turns a maintainer's request into a checked draft pull request.",
    tools: coding::TOOLS,
};

type Drive = for<'a> fn(&'a Job) -> Pin<Box<dyn Future<Output = Result<(), ServiceError>> + Send + 'a>>;

pub struct Codex {
    pub(crate) github: Github,
    workshop: OnceLock<Result<Workshop, Stop>>,
    /// By the built-in whose tasks each drives.
    workflows: Mutex<HashMap<&'static str, Drive>>,
}

pub(crate) struct Workshop {
    pub runner: Runner,
    /// A task is queued until it has one.
    pub slots: Arc<Semaphore>,
}

impl Codex {
    /// Has this built-in drive another's tasks, and serve their routes. Call it from a later built-in's `open`.
    pub fn host<W: Workflow>(service: &Service) {
        match service.team().plugin::<Self>() {
            Ok(codex) => codex.add::<W>(),
            Err(_) => tracing::error!(code = "configuration_invalid", plugin = W::PLUGIN, "it needs Codex first"),
        }
    }

    fn add<W: Workflow>(&self) {
        self.workflows.lock().insert(W::PLUGIN, |job| Box::pin(driver::drive::<W>(job)));
    }

    pub(crate) fn hosts(&self, plugin: &str) -> bool {
        self.workflows.lock().contains_key(plugin)
    }

    pub(crate) fn workshop(&self, service: &Service) -> Result<&Workshop, Stop> {
        let open = || -> Result<Workshop, Stop> {
            let config = &service.config;
            let program = config.guest_command.0.clone();
            let runner = Runner::new(config.env.clone(), &config.paths, config.secrets.clone(), program)?;
            Ok(Workshop { slots: Arc::new(Semaphore::new(runner.jobs())), runner })
        };
        self.workshop.get_or_init(open).as_ref().map_err(Stop::clone)
    }
}

impl TeamBuiltin for Codex {
    fn open(service: &Service) -> Self {
        let github = Github::new(service.config.env.clone());
        let codex = Self { github, workshop: OnceLock::new(), workflows: Mutex::default() };
        codex.add::<Coding>();
        codex
    }

    fn routes() -> OpenApiRouter<Service> {
        routes::all()
    }
}

#[async_trait]
impl TeamPlugin for Codex {
    fn declaration(&self) -> &'static Declaration {
        &DECLARATION
    }

    fn is_enabled(&self, workspace: &Workspace) -> bool {
        workspace.settings::<CodexSettings>().is_ok_and(|saved| saved.value.enabled)
    }

    fn tools(&self, workspace: &Workspace) -> Vec<Arc<dyn TeamTool>> {
        coding::tools(workspace)
    }

    async fn briefing(&self, caller: &Caller) -> Result<Option<String>, ServiceError> {
        coding::briefing(caller).await
    }

    fn action_kinds(&self) -> Vec<Arc<dyn ActionKind>> {
        vec![Arc::new(coding::Proposal)]
    }

    async fn work(&self, job: &Job) -> Result<(), ServiceError> {
        let drive = job.key.split_once(':').and_then(|(plugin, _)| self.workflows.lock().get(plugin).copied());
        drive.ok_or_else(|| ServiceError::not_found("kind of task"))?(job).await
    }

    async fn expire(&self, service: &Service, workspace: &str, before: Timestamp) -> Result<usize, ServiceError> {
        let plugins: Vec<_> = self.workflows.lock().keys().copied().collect();
        let mut deleted = 0;
        for plugin in plugins {
            deleted +=
                Tasks::<serde_json::Value>::new(service.team().records(workspace), plugin).expire(before).await?;
        }
        Ok(deleted)
    }

    async fn tidy(&self, service: &Service) {
        folders::tidy(service).await;
    }
}
