//! Joins the built-ins for teams to the service, and their routes to the API.

use std::sync::Arc;

use axum::Router;
use pier_service::Service;
use pier_service::team::TeamPlugin;
use utoipa_axum::router::OpenApiRouter;

use crate::ChannelKind;

pub(crate) type Routes = fn() -> OpenApiRouter<Service>;

pub trait TeamBuiltin: TeamPlugin + Sized {
    /// It must do no I/O, and keep the service only as a `WeakService`.
    fn open(service: &Service) -> Self;

    /// A handler finds the built-in with `service.team().plugin()`.
    fn routes() -> OpenApiRouter<Service>;
}

pub struct Teams {
    service: Service,
    routes: Vec<Routes>,
}

impl Teams {
    pub fn new(service: &Service) -> Self {
        Self { service: service.clone(), routes: Vec::new() }
    }

    #[must_use]
    pub fn with<T: TeamBuiltin>(mut self) -> Self {
        self.service.team().register(Arc::new(T::open(&self.service)));
        self.routes.push(T::routes);
        self
    }

    /// The whole API.
    pub fn into_app(mut self, channels: &[ChannelKind]) -> Router {
        self.routes.extend(channels.iter().map(|channel| channel.routes));
        crate::app_with(self.service, self.routes)
    }
}
