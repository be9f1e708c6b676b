use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::mpsc;

use super::Connection;
use super::connection::Delivery;
use super::frame::{Outgoing, Payload};

/// Why a call has no result. All but `Thrown` read on from the name of the extension or tool.
#[derive(Clone, Debug, thiserror::Error)]
pub enum CallError {
    /// The extension's own words.
    #[error("{0}")]
    Thrown(String),
    #[error("gave an invalid value: {0}")]
    Invalid(String),
    #[error("could not be sent its input: {0}")]
    Unsendable(String),
    #[error("did not finish within {} s", .0.as_secs_f64())]
    Deadline(Duration),
    #[error("did not finish: the extension process {0}")]
    Gone(String),
    #[error("could not be started again. {0}")]
    Restart(String),
}

impl CallError {
    /// A whole message. One that the extension wrote is left as it is.
    pub fn about(&self, subject: &str) -> String {
        match self {
            Self::Thrown(message) => message.clone(),
            _ => format!("{subject} {self}"),
        }
    }
}

pub enum Step {
    Progress(Payload),
    Done(Payload),
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum CancelReason {
    Stopped,
    Deadline,
}

/// A request that a guest is answering. Dropping it early cancels it.
pub struct Call {
    pub(super) id: u64,
    pub(super) connection: Arc<Connection>,
    pub(super) steps: mpsc::UnboundedReceiver<Delivery>,
}

impl Call {
    /// Safe to drop and to call again.
    pub async fn next(&mut self) -> Result<Step, CallError> {
        self.steps.recv().await.map_or_else(|| Err(self.connection.gone()), |(step, _charge)| step)
    }

    pub async fn next_within(&mut self, limit: Duration) -> Result<Step, CallError> {
        match tokio::time::timeout(limit, self.next()).await {
            Ok(step) => step,
            Err(_) => Err(self.expire(limit).await),
        }
    }

    /// The result of a request that reports no progress.
    pub async fn finish<T: DeserializeOwned>(self, limit: Duration) -> Result<T, CallError> {
        self.finish_by(tokio::time::sleep(limit), limit).await
    }

    /// As `finish`, where `limit` is counted by a clock that can pause.
    pub async fn finish_by<T: DeserializeOwned>(
        mut self,
        deadline: impl Future,
        limit: Duration,
    ) -> Result<T, CallError> {
        let step = tokio::select! {
            biased;
            step = self.next() => Some(step?),
            _ = deadline => None,
        };
        match step {
            Some(Step::Done(result)) => result.parse(),
            Some(Step::Progress(_)) => Err(CallError::Invalid("progress in place of a result".into())),
            None => Err(self.expire(limit).await),
        }
    }

    /// Gives up on the call. It returns once the guest has proved alive or been killed, so the next call finds it well.
    pub async fn expire(&self, limit: Duration) -> CallError {
        self.connection.forget(self.id);
        self.cancel(CancelReason::Deadline);
        self.connection.clone().check_alive().await;
        CallError::Deadline(limit)
    }

    /// Asks the guest to stop. It may still answer.
    pub fn stop(&self) {
        self.cancel(CancelReason::Stopped);
    }

    fn cancel(&self, reason: CancelReason) {
        self.connection.send(&Outgoing::Cancel { cancel: self.id, value: reason }).ok();
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        if self.connection.forget(self.id) {
            self.stop();
            self.connection.runtime.spawn(self.connection.clone().check_alive());
        }
    }
}
