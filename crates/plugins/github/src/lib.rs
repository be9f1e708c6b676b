//! A workspace's connection to GitHub through an App of its own, and issues that a model drafts and a person approves.
//!
//! The other built-ins reach GitHub through [`Connection`] and [`Github`].

mod accounts;
mod client;
mod connection;
mod linking;
mod routes;
mod tools;

use std::sync::Arc;

use pier_server::TeamBuiltin;
use pier_service::actions::ActionKind;
use pier_service::team::{Declaration, TeamPlugin, TeamTool};
use pier_service::{Service, Workspace};
use utoipa_axum::router::OpenApiRouter;

pub use accounts::{Account, account_of, member_of};
pub use client::{Access, FAULTS, Github, GithubError, Issue, Operation, Permission, Written, marked, marker, segment};
pub use connection::{Connection, Repository, webhook_path};

static DECLARATION: Declaration = Declaration {
    name: "github",
    title: "GitHub",
    summary: "Connects repositories through a GitHub App, and drafts issues for approval.",
    tools: &[tools::PROPOSE_ISSUE, tools::FIND_REPOSITORY, tools::LINK_ACCOUNT],
};

pub struct GithubPlugin {
    github: Github,
}

impl TeamPlugin for GithubPlugin {
    fn declaration(&self) -> &'static Declaration {
        &DECLARATION
    }

    fn is_enabled(&self, workspace: &Workspace) -> bool {
        Connection::of(workspace).is_some()
    }

    fn tools(&self, workspace: &Workspace) -> Vec<Arc<dyn TeamTool>> {
        let mut tools: Vec<Arc<dyn TeamTool>> = vec![Arc::new(tools::FindRepository)];
        if Connection::of(workspace).is_some_and(|connection| connection.client_secret.is_some()) {
            tools.push(Arc::new(tools::LinkAccount));
        }
        tools
    }

    fn action_kinds(&self) -> Vec<Arc<dyn ActionKind>> {
        vec![Arc::new(tools::ProposeIssue(self.github.clone()))]
    }
}

impl TeamBuiltin for GithubPlugin {
    fn open(service: &Service) -> Self {
        Self { github: Github::new(service.config.env.clone()) }
    }

    fn routes() -> OpenApiRouter<Service> {
        routes::all()
    }
}
