//! What the methods share: failures, bytes, and calls back into the caller.

use base64::prelude::{BASE64_STANDARD, Engine};
use pier_agent::{ErrorKind, Usage};
use pier_extensions::{Call, CallError, Caller, Step};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::json;

/// A [`pier_agent::Error`], from which the package makes one of its own classes.
#[derive(Clone, Serialize)]
pub struct Failure {
    kind: ErrorKind,
    code: &'static str,
    message: String,
    usage: Box<Usage>,
}

impl Failure {
    pub fn invalid(message: impl ToString) -> Self {
        let (kind, usage) = (ErrorKind::InvalidOption, Box::default());
        Self { kind, code: "option_invalid", message: message.to_string(), usage }
    }
}

impl From<pier_agent::Error> for Failure {
    fn from(error: pier_agent::Error) -> Self {
        Self { kind: error.kind(), code: error.code(), message: error.to_string(), usage: error.usage().into() }
    }
}

/// Base64 in JSON.
pub struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map(Self).map_err(D::Error::custom)
    }
}

/// One of the caller's agents, runs or sandboxes.
#[derive(Clone)]
pub struct Target {
    pub caller: Caller,
    pub id: u64,
}

impl Target {
    pub fn start(&self, action: &str, value: impl Serialize) -> Result<Call, String> {
        self.caller.request("invoke", json!({ "target": self.id, "action": action, "value": value })).map_err(describe)
    }

    /// Dropping the future aborts the action's signal. An error is in the caller's words.
    pub async fn invoke<T: DeserializeOwned>(&self, action: &str, value: impl Serialize) -> Result<T, String> {
        next(&mut self.start(action, value)?).await
    }
}

/// The call's next partial result, or its last.
pub async fn next<T: DeserializeOwned>(call: &mut Call) -> Result<T, String> {
    let (Step::Progress(value) | Step::Done(value)) = call.next().await.map_err(describe)?;
    value.parse().map_err(describe)
}

fn describe(error: CallError) -> String {
    error.about("The program")
}
