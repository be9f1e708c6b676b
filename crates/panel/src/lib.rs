//! The admin panel's files, embedded and served. The panel is a client of the API, so nothing here needs a login.

use axum::Router;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_ENCODING, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use ring::rand::{SystemRandom, generate};

const PAGE: &str = include_str!(concat!(env!("OUT_DIR"), "/dist/index.html"));
/// By name, which holds a hash of the content. All are in gzip.
const ASSETS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/assets.rs"));

/// Styles follow, since the component library writes some of its own and needs a nonce for them.
const POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self' data:; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// Serves the panel at `/admin`.
pub fn app() -> Router {
    Router::new()
        .route("/", get(async || Redirect::temporary("/admin")))
        .route("/admin", get(page))
        .route("/admin/", get(page))
        .route("/admin/{*page}", get(page))
        .route("/admin/assets/{name}", get(asset))
}

/// The same for every address: the panel reads that itself.
async fn page() -> Result<Response, StatusCode> {
    let random = generate(&SystemRandom::new()).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    let nonce = format!("{:032x}", u128::from_le_bytes(random.expose()));
    let policy = format!("{POLICY}; style-src 'self' 'nonce-{nonce}'");
    let headers = [
        (CONTENT_SECURITY_POLICY, policy.as_str()),
        (CACHE_CONTROL, "no-store"),
        (REFERRER_POLICY, "same-origin"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    Ok((headers, Html(PAGE.replace("STYLE_NONCE", &nonce))).into_response())
}

async fn asset(Path(name): Path<String>) -> Result<Response, StatusCode> {
    let (_, content) = ASSETS.iter().find(|(known, _)| *known == name).ok_or(StatusCode::NOT_FOUND)?;
    let kind = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    };
    let headers = [
        (CONTENT_TYPE, kind),
        (CONTENT_ENCODING, "gzip"),
        (CACHE_CONTROL, "public, max-age=31536000, immutable"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    Ok((headers, *content).into_response())
}
