use std::time::Duration;

use axum::body::{Bytes, HttpBody, to_bytes};
use axum::extract::{FromRequest, Request};
use pier_service::{ErrorKind, ServiceError};
use serde::de::DeserializeOwned;

use crate::error::ApiError;

/// How long a client may take to send a body.
const PATIENCE: Duration = Duration::from_secs(60);

/// A JSON body of at most `LIMIT` bytes and 128 levels. Put it last, so that a stranger's is never read.
pub struct Body<T, const LIMIT: usize = { 1 << 20 }>(pub T);

/// At most `LIMIT` bytes as they were sent, for a body that is signed.
pub struct RawBody<const LIMIT: usize>(pub Bytes);

impl<S: Sync, const LIMIT: usize> FromRequest<S> for RawBody<LIMIT> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        let too_large = || {
            ServiceError::new(ErrorKind::TooLarge, "body_too_large", format!("the body is larger than {LIMIT} bytes"))
        };
        if request.body().size_hint().lower() > LIMIT as u64 {
            return Err(too_large().into());
        }
        let read = tokio::time::timeout(PATIENCE, to_bytes(request.into_body(), LIMIT)).await;
        let bytes =
            read.map_err(|_| ServiceError::invalid("the body took too long to arrive"))?.map_err(|_| too_large())?;
        Ok(Self(bytes))
    }
}

impl<S: Sync, T: DeserializeOwned, const LIMIT: usize> FromRequest<S> for Body<T, LIMIT> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self, ApiError> {
        let RawBody(bytes) = RawBody::<LIMIT>::from_request(request, state).await?;
        let mut json = serde_json::Deserializer::from_slice(&bytes);
        let value = serde_path_to_error::deserialize(&mut json)
            .map_err(|error| ServiceError::invalid(format!("{:.300}", error.to_string())))?;
        json.end().map_err(ServiceError::invalid)?;
        Ok(Self(value))
    }
}
