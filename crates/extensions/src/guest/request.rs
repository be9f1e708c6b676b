//! A request from a guest, and the host's response.

use std::pin::Pin;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};

use super::Connection;
use super::frame::{Outgoing, Payload};

type Reply = Result<Box<RawValue>, String>;

pub struct Request<'a> {
    pub method: &'a str,
    pub(super) value: &'a Payload,
    pub progress: Reporter,
}

pub enum Response {
    Now(Box<RawValue>),
    /// Dropped if the guest cancels the request, or its thread or the guest itself goes.
    Later(Pin<Box<dyn Future<Output = Reply> + Send>>),
}

/// Sends a request's partial results.
#[derive(Clone)]
pub struct Reporter {
    pub(super) connection: Arc<Connection>,
    pub(super) id: Option<u64>,
}

impl Request<'_> {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, String> {
        self.value.parse().map_err(|error| error.about("The extension"))
    }
}

impl Response {
    pub fn now(value: impl Serialize) -> Result<Self, String> {
        encode(value).map(Self::Now)
    }

    pub fn later<T: Serialize>(work: impl Future<Output = Result<T, String>> + Send + 'static) -> Result<Self, String> {
        Ok(Self::Later(Box::pin(async { encode(work.await?) })))
    }
}

impl Reporter {
    pub fn send(&self, value: impl Serialize) {
        if let Some(progress) = self.id {
            self.connection.send(&Outgoing::Progress { progress, value }).ok();
        }
    }
}

fn encode(value: impl Serialize) -> Reply {
    to_raw_value(&value).map_err(|error| error.to_string())
}
