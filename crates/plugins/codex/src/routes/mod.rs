//! Codex's settings, and the tasks of every built-in that it drives. Only operators come here.

mod settings;
mod tasks;
mod view;

use pier_service::Service;
use utoipa_axum::router::OpenApiRouter;

pub fn all() -> OpenApiRouter<Service> {
    settings::routes().merge(tasks::routes())
}
