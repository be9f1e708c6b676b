//! A guest that Pier did not start: the program that started Pier, which runs factories of its own.

use std::os::unix::net::UnixStream;
use std::sync::Arc;

use serde::Serialize;
use tokio::sync::mpsc;

use super::{Call, CallError, Connection, Guest, Request, Responder, Socket};
use crate::ExtensionOptions;

/// It is neither watched nor ever replaced: its event loop is its own business.
#[derive(Clone)]
pub struct Caller(Arc<Connection>);

impl Caller {
    /// Speaks the guest protocol until the socket closes. `responder` gets the requests that name no thread and that
    /// the protocol does not have. An error says how the caller broke the protocol.
    pub async fn serve(
        socket: UnixStream,
        options: ExtensionOptions,
        responder: Arc<dyn Responder>,
    ) -> Result<(), String> {
        let socket = Socket::new(socket).map_err(|error| format!("cannot be reached: {error}"))?;
        let (outbox, queued) = mpsc::unbounded_channel();
        let connection = Arc::new(Connection::of_caller(outbox, &Arc::new(options), responder));
        let ended = socket.carry(queued, &connection).await;
        connection.end("has gone".into());
        ended
    }

    /// Whoever made a request that [`Self::serve`] passed on.
    pub fn of(request: &Request) -> Self {
        Self(request.progress.connection.clone())
    }

    /// A request that names no thread.
    pub fn request(&self, method: &str, value: impl Serialize) -> Result<Call, CallError> {
        self.0.request(None, method, value)
    }

    pub(crate) fn guest(&self) -> Arc<Guest> {
        Arc::new(Guest { connection: self.0.clone() })
    }
}
