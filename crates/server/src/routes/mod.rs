mod accounts;
mod members;
mod workspaces;

use pier_service::Service;
use utoipa_axum::router::OpenApiRouter;

pub fn all() -> OpenApiRouter<Service> {
    OpenApiRouter::new().merge(accounts::routes()).merge(members::routes()).merge(workspaces::routes())
}
