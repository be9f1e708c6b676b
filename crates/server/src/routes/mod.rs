mod accounts;
mod actions;
mod builtins;
mod health;
mod logs;
mod members;
mod models;
mod paging;
mod plugins;
mod questions;
mod runs;
mod skills;
mod threads;
mod usage;
mod workspaces;

use pier_service::Service;
use utoipa_axum::router::OpenApiRouter;

pub use health::health_app;
pub use paging::{Listed, Paging};

pub fn all() -> OpenApiRouter<Service> {
    OpenApiRouter::new()
        .merge(accounts::routes())
        .merge(members::routes())
        .merge(models::routes())
        .merge(workspaces::routes())
        .merge(health::routes())
        .merge(logs::routes())
        .merge(plugins::routes())
        .merge(builtins::routes())
        .merge(questions::routes())
        .merge(runs::routes())
        .merge(threads::routes())
        .merge(actions::routes())
        .merge(skills::routes())
        .merge(usage::routes())
}
