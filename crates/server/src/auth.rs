//! Who is asking. A handler says who may call it by the extractor that it takes.
//!
//! A stranger gets 401, a caller from outside the workspace 404, and one whose role is too low 403.

use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::header::{AUTHORIZATION, COOKIE, HOST, ORIGIN};
use axum::http::request::Parts;
use pier_service::{Actor, ErrorKind, Login, Operator, Service, ServiceError};
use pier_store::DEFAULT_WORKSPACE;

use crate::error::{ApiError, ApiResult};

pub const COOKIE_NAME: &str = "pier_login";

/// A member, by their token; or an operator as their own member, in the workspace that `X-Pier-Workspace` names.
pub struct AsMember(pub Actor);
/// Anyone in the workspace that the path names.
pub struct AsWorkspaceMember(pub Actor);
/// An owner, an admin or the operator of the workspace that the path names.
pub struct AsAdmin(pub Actor);
/// The operator of the workspace that the path names.
pub struct AsOperator(pub Actor);
/// Any operator.
pub struct LoggedIn(pub Login);
/// The operator who set the deployment up.
pub struct AsFirstOperator(pub Operator);
/// Anyone, unless they are a page from another origin.
pub struct SameOrigin {
    pub is_https: bool,
}
/// Not a caller, but where their browser finds the service, for the addresses of callbacks. It has no trailing slash.
pub struct PublicOrigin(pub String);

enum Caller {
    Member(Actor),
    Operator(Login),
}

async fn caller(parts: &Parts, service: &Service) -> Result<Caller, ServiceError> {
    if let Some(credentials) = header(parts, AUTHORIZATION) {
        let token = credentials.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let (_, token) =
            token.ok_or_else(|| ServiceError::unauthenticated("send the token as `Authorization: Bearer TOKEN`"))?;
        return service.workspaces.authenticate(token.trim()).await.map(Caller::Member);
    }
    let cookies =
        parts.headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok()).flat_map(|line| line.split(';'));
    let token = cookies.filter_map(|cookie| cookie.trim().strip_prefix(COOKIE_NAME)?.strip_prefix('=')).next();
    let login = service
        .accounts
        .login(token.ok_or_else(|| ServiceError::unauthenticated("send an API token, or log in"))?)
        .await?;
    if !parts.method.is_safe() {
        check_origin(parts, service, header(parts, ORIGIN).unwrap_or_default())?;
        if !login.has_csrf_token(header(parts, "x-csrf-token").unwrap_or_default()) {
            return Err(ServiceError::new(
                ErrorKind::Forbidden,
                "csrf_invalid",
                "send the login's csrfToken as X-CSRF-Token",
            ));
        }
    }
    Ok(Caller::Operator(login))
}

/// The service's origin is `PIER_PUBLIC_URL`, or else the host that the browser asked for.
fn check_origin(parts: &Parts, service: &Service, origin: &str) -> Result<(), ServiceError> {
    let is_own = match service.config.env.get("PIER_PUBLIC_URL") {
        Some(url) => url.trim().trim_end_matches('/') == origin,
        None => origin.split_once("://").is_some_and(|(_, host)| Some(host) == header(parts, HOST)),
    };
    let refusal = || {
        ServiceError::new(
            ErrorKind::Forbidden,
            "origin_invalid",
            "the Origin header is not this service's (see PIER_PUBLIC_URL)",
        )
    };
    is_own.then_some(()).ok_or_else(refusal)
}

async fn in_path_workspace(parts: &mut Parts, service: &Service) -> Result<Actor, ServiceError> {
    let caller = caller(parts, service).await?;
    let parameters = RawPathParams::from_request_parts(parts, service).await.map_err(ServiceError::invalid)?;
    let id = parameters.iter().find_map(|(name, value)| (name == "workspace").then_some(value)).unwrap_or_default();
    match caller {
        Caller::Member(actor) if actor.workspace.id == id => Ok(actor),
        Caller::Member(_) => Err(ServiceError::not_found("workspace")),
        Caller::Operator(login) => service.workspaces.enter(&login.operator, id).await,
    }
}

fn header(parts: &Parts, name: impl axum::http::header::AsHeaderName) -> Option<&str> {
    parts.headers.get(name)?.to_str().ok()
}

fn only_if<T>(allowed: bool, who: &str, value: T) -> ApiResult<T> {
    if allowed { Ok(value) } else { Err(ServiceError::forbidden(&format!("only {who} may do that")).into()) }
}

macro_rules! extractor {
    ($name:ident, |$parts:ident, $service:ident| $body:expr) => {
        impl FromRequestParts<Service> for $name {
            type Rejection = ApiError;

            async fn from_request_parts($parts: &mut Parts, $service: &Service) -> ApiResult<Self> {
                $body
            }
        }
    };
}

extractor!(AsMember, |parts, service| match caller(parts, service).await? {
    Caller::Member(actor) => Ok(Self(actor)),
    Caller::Operator(login) => {
        let workspace = header(parts, "x-pier-workspace").unwrap_or(DEFAULT_WORKSPACE);
        let actor = service.workspaces.enter(&login.operator, workspace).await?;
        only_if(!actor.member.is_empty(), "a member", Self(actor))
    }
});

extractor!(AsWorkspaceMember, |parts, service| Ok(Self(in_path_workspace(parts, service).await?)));

extractor!(AsAdmin, |parts, service| {
    let actor = in_path_workspace(parts, service).await?;
    only_if(actor.is_admin(), "an owner or an admin", Self(actor))
});

extractor!(AsOperator, |parts, service| {
    let actor = in_path_workspace(parts, service).await?;
    only_if(actor.operator.is_some(), "the workspace's operator", Self(actor))
});

extractor!(LoggedIn, |parts, service| match caller(parts, service).await? {
    Caller::Operator(login) => Ok(Self(login)),
    Caller::Member(_) => Err(ServiceError::forbidden("only an operator may do that").into()),
});

extractor!(AsFirstOperator, |parts, service| {
    let LoggedIn(login) = LoggedIn::from_request_parts(parts, service).await?;
    only_if(service.accounts.is_first(&login.operator).await?, "the first operator", Self(login.operator))
});

extractor!(PublicOrigin, |parts, service| {
    let set = service.config.env.get("PIER_PUBLIC_URL").map(|url| url.trim().trim_end_matches('/'));
    let own = header(parts, ORIGIN).filter(|origin| check_origin(parts, service, origin).is_ok());
    let origin = set.or(own).map(Into::into).or_else(|| Some(format!("http://{}", header(parts, HOST)?)));
    Ok(Self(origin.ok_or_else(|| ServiceError::invalid("send a Host header, or set PIER_PUBLIC_URL"))?))
});

extractor!(SameOrigin, |parts, service| {
    let origin = header(parts, ORIGIN);
    origin.map_or(Ok(()), |origin| check_origin(parts, service, origin))?;
    let own = origin.or(service.config.env.get("PIER_PUBLIC_URL"));
    Ok(Self { is_https: own.is_some_and(|origin| origin.starts_with("https:")) })
});
