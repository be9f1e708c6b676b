//! Random tokens. They are long enough that a fast hash protects the stored form.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ring::digest::{SHA256, digest};
use ring::rand::{SecureRandom, SystemRandom};

use crate::ServiceError;

pub fn random<const BYTES: usize>() -> Result<[u8; BYTES], ServiceError> {
    let mut bytes = [0; BYTES];
    SystemRandom::new().fill(&mut bytes).map_err(|_| ServiceError::internal("the system gives no random bytes"))?;
    Ok(bytes)
}

/// The prefix lets people and secret scanners tell what a token is.
pub fn generate(prefix: &str) -> Result<String, ServiceError> {
    Ok(format!("{prefix}_{}", BASE64_URL_SAFE_NO_PAD.encode(random::<32>()?)))
}

/// Compare hashes, never tokens: how long that takes says nothing about the token.
pub fn hash(token: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, token.as_bytes()))
}
