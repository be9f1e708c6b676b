//! The HTTP API: thin routes over `pier-service`, and the OpenAPI document that is generated from them.

mod auth;
mod body;
mod channels;
mod error;
mod openapi;
mod routes;
mod teams;

use axum::Router;
use axum::extract::Request;
use axum::http::HeaderValue;
use axum::http::header::{CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use pier_service::{Service, ServiceError};

pub use auth::{AsAdmin, AsMember, AsOperator, AsWorkspaceMember, LoggedIn, PublicOrigin};
pub use body::{Body, RawBody};
pub use channels::{ChannelKind, OpeningChannel};
pub use error::{ApiError, ApiResult};
pub use routes::{Listed, Paging, health_app};
pub use teams::{TeamBuiltin, Teams};

/// The API without any channel or built-in for teams. [`Teams`] makes one with them.
pub fn app(service: Service) -> Router {
    app_with(service, Vec::new())
}

fn app_with(service: Service, more: Vec<teams::Routes>) -> Router {
    let all = move || more.iter().fold(routes::all(), |all, routes| all.merge(routes()));
    let router = Router::from(all());
    // Made when asked for, since it takes megabytes to hold.
    let document = move || std::future::ready(axum::Json(openapi::complete(all().into_openapi())));
    router.route("/api/openapi.json", get(document)).layer(from_fn(frame)).with_state(service)
}

/// What holds for every request and response.
async fn frame(request: Request, next: Next) -> Response {
    // No id or name has one, and PostgreSQL cannot look for it.
    let has_nul = request.uri().path_and_query().is_some_and(|target| target.as_str().contains("%00"));
    let response = if has_nul {
        ApiError::from(ServiceError::invalid("the address holds a NUL")).into_response()
    } else {
        next.run(request).await
    };
    let mut response = error::as_json(response).await;
    response.headers_mut().entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
