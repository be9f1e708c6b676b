//! Reads from a workspace's Cloudflare account, and makes the changes to it that an admin approves.

mod action;
mod admin;
mod api;
mod change;
mod fault;
mod names;
mod oauth;
mod query;
mod routes;
mod session;
mod settings;

use std::sync::Arc;

use pier_server::TeamBuiltin;
use pier_service::actions::ActionKind;
use pier_service::team::{Declaration, TeamPlugin, TeamTool};
use pier_service::{Service, Workspace};
use utoipa_axum::router::OpenApiRouter;

use api::Http;

const NAME: &str = "cloudflare";

pub struct Cloudflare {
    http: Arc<Http>,
}

impl TeamPlugin for Cloudflare {
    fn declaration(&self) -> &'static Declaration {
        &Declaration {
            name: NAME,
            title: "Cloudflare",
            summary: "Reads zones, DNS and Pages, and proposes DNS changes and cache purges for approval.",
            tools: &[query::TOOL, action::TOOL],
        }
    }

    fn is_enabled(&self, workspace: &Workspace) -> bool {
        settings::enabled(workspace).is_some()
    }

    fn tools(&self, workspace: &Workspace) -> Vec<Arc<dyn TeamTool>> {
        vec![Arc::new(query::QueryTool { http: self.http.clone(), grant: settings::grant(workspace) })]
    }

    fn action_kinds(&self) -> Vec<Arc<dyn ActionKind>> {
        vec![Arc::new(action::CloudflareAction(self.http.clone()))]
    }
}

impl TeamBuiltin for Cloudflare {
    fn open(service: &Service) -> Self {
        Self { http: Arc::new(Http::new(service.config.env.clone())) }
    }

    fn routes() -> OpenApiRouter<Service> {
        routes::all()
    }
}
