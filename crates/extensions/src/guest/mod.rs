//! A guest process, and the pipe to it.

mod backlog;
mod call;
mod caller;
mod connection;
mod frame;
mod log;
mod process;
mod request;
mod services;
mod socket;
mod watch;

use std::convert::Infallible;
use std::io::{self, Write};
use std::sync::Arc;

use pier_core::TemporaryFolder;
use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::ChildStderr;
use tokio::sync::mpsc::{self, UnboundedReceiver};

pub use call::{Call, CallError, Step};
pub use caller::Caller;
use connection::Queued;
pub use connection::{Connection, Responder};
use frame::Outgoing;
pub use frame::Payload;
use log::Log;
pub use log::say;
use process::Process;
pub use process::make_scratch;
pub use request::{Reporter, Request, Response};
use socket::Socket;
use watch::watch;

use crate::ExtensionOptions;

const BUFFER: usize = 64 << 10;

/// Owns the process, which is killed when this is dropped.
pub struct Guest {
    pub connection: Arc<Connection>,
}

impl Guest {
    pub fn spawn(
        options: &Arc<ExtensionOptions>,
        setup: impl Serialize,
        scratch: Option<TemporaryFolder>,
    ) -> io::Result<Self> {
        let (mut ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        let process = Process::spawn(options, theirs.into(), scratch)?;

        // Written here, so that the guest gets to work even while the caller keeps the runtime busy.
        let setup = Outgoing::Request { id: None, thread: None, method: "setup", value: setup };
        let mut setup = setup.encode().map_err(|error| io::Error::other(error.about("It")))?;
        ours.set_nonblocking(true)?;
        let written = ours.write(&setup).unwrap_or(0);
        let (outbox, queued) = mpsc::unbounded_channel();
        outbox.send((setup.split_off(written), None)).ok();

        let connection = Arc::new(Connection::new(outbox, options));
        tokio::spawn(supervise(process, Socket::new(ours)?, queued, connection.clone(), options.clone()));
        Ok(Self { connection })
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        if self.connection.caller.is_none() {
            self.connection.end("was stopped".into());
        }
    }
}

async fn supervise(
    mut process: Process,
    socket: Socket,
    queued: UnboundedReceiver<Queued>,
    connection: Arc<Connection>,
    options: Arc<ExtensionOptions>,
) {
    let stderr = process.child.stderr.take();
    let breach = tokio::select! {
        outcome = socket.carry(queued, &connection) => outcome.err(),
        never = relay(stderr, &connection.log) => match never {},
        fate = watch(&process, &connection, &options) => {
            // There may be no call to fail with it.
            let paths: Vec<_> = options.paths.iter().map(|path| path.to_string_lossy()).collect();
            say(&format!("pier: the process of {} {fate}", paths.join(", ")));
            Some(fate.into())
        }
        () = connection.ended.cancelled() => None,
    };
    process.kill();
    // A large process takes a while to go, and the next call should get a new one meanwhile.
    if let Some(breach) = breach {
        connection.end(breach);
    }
    let status = process.child.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string());
    connection.end(format!("died ({status})"));
}

/// Passes on a confined guest's standard error, which is not the host's own.
async fn relay(stderr: Option<ChildStderr>, log: &Log) -> Infallible {
    if let Some(mut reader) = stderr.map(BufReader::new) {
        let mut line = Vec::new();
        while (&mut reader).take(BUFFER as u64).read_until(b'\n', &mut line).await.is_ok_and(|length| length > 0) {
            log.print(String::from_utf8_lossy(&line).trim_end_matches('\n'));
            line.clear();
        }
    }
    std::future::pending().await
}
