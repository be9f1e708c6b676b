//! Read-only tools over an index of each of a workspace's repositories, which follows its default branch on GitHub.

pub mod mcp;
mod mirrors;
mod routes;
mod settings;
mod source;
mod status;
mod sync;
mod tools;

use std::sync::Arc;

use async_trait::async_trait;
use pier_server::TeamBuiltin;
use pier_service::team::{Batch, Declaration, Job, TeamPlugin, TeamTool};
use pier_service::{Service, ServiceError, Workspace};
use utoipa_axum::router::OpenApiRouter;

use mirrors::Mirrors;
use settings::CodeTruthSettings;
use source::Source;
use status::SyncRequest;

static DECLARATION: Declaration = Declaration {
    name: "code-truth",
    title: "Code Truth",
    summary: "Answers questions from an index of your repositories, citing commit, file and line.",
    tools: &[
        "list_code_targets",
        "search_code",
        "search_code_batch",
        "get_code_context",
        "get_symbol_source",
        "get_file_excerpt",
        "get_dependency_manifests",
        "get_file_tree",
    ],
};

pub struct CodeTruth {
    mirrors: Arc<Mirrors>,
}

#[async_trait]
impl TeamPlugin for CodeTruth {
    fn declaration(&self) -> &'static Declaration {
        &DECLARATION
    }

    fn is_enabled(&self, workspace: &Workspace) -> bool {
        workspace.settings::<CodeTruthSettings>().is_ok_and(|saved| saved.value.enabled)
    }

    fn tools(&self, _: &Workspace) -> Vec<Arc<dyn TeamTool>> {
        let tool = |spec| Arc::new(tools::CodeTool { spec, mirrors: self.mirrors.clone() }) as _;
        pier_index::tools().iter().map(tool).collect()
    }

    fn prompt(&self, workspace: &Workspace) -> Option<String> {
        let line = |source: &Source| format!("\n- {} {}", source.name, source.description).trim_end().to_owned();
        let targets: String = Source::all(workspace).ok()?.iter().map(line).collect();
        Some(format!("{}\n\nTargets:{targets}", pier_index::SKILL.trim()))
    }

    async fn tidy(&self, service: &Service) {
        self.mirrors.tidy_all(service).await;
    }

    /// An operator's sync, which may have been asked of a process that does no work.
    async fn work(&self, job: &Job) -> Result<(), ServiceError> {
        let Some(request) = job.records.get::<SyncRequest>(&job.key).await? else { return Ok(()) };
        let workspace = job.service.workspaces.snapshot(&job.workspace).await?;
        if let Some(source) = Source::all(&workspace)?.iter().find(|source| source.key == job.key) {
            self.mirrors.sync(&job.service, source, true).await.map_err(ServiceError::internal)?;
        }
        job.records.commit(Batch::default().delete(&request)).await.map(drop)
    }
}

impl TeamBuiltin for CodeTruth {
    fn open(service: &Service) -> Self {
        Self { mirrors: Arc::new(Mirrors::new(service)) }
    }

    fn routes() -> OpenApiRouter<Service> {
        routes::all()
    }
}
