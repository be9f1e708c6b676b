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
mod watch;

use std::convert::Infallible;
use std::io::{self, Write};
use std::sync::Arc;

use pier_core::TemporaryFolder;
use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::{ReadHalf, WriteHalf};
use tokio::process::ChildStderr;
use tokio::sync::mpsc::{self, UnboundedReceiver};

pub use call::{Call, CallError, Step};
pub use caller::Caller;
use connection::Queued;
pub use connection::{Connection, Responder};
pub use frame::Payload;
use frame::{LARGEST_FRAME, Outgoing};
use log::Log;
pub use log::say;
use process::Process;
pub use process::make_scratch;
pub use request::{Reporter, Request, Response};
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
        tokio::spawn(supervise(process, UnixStream::from_std(ours)?, queued, connection.clone(), options.clone()));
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
    mut socket: UnixStream,
    queued: UnboundedReceiver<Queued>,
    connection: Arc<Connection>,
    options: Arc<ExtensionOptions>,
) {
    let ((reader, writer), stderr) = (socket.split(), process.child.stderr.take());
    let breach = tokio::select! {
        outcome = read_frames(reader, &connection) => outcome.err(),
        () = write_frames(writer, queued) => None,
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
    let status = process.child.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string());
    connection.end(breach.unwrap_or_else(|| format!("died ({status})")));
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

/// Returns when the guest's end closes. An error says how the guest broke the protocol.
async fn read_frames(reader: ReadHalf<'_>, connection: &Arc<Connection>) -> Result<(), String> {
    let mut reader = BufReader::with_capacity(BUFFER, reader);
    loop {
        let mut line = Vec::new();
        let read = (&mut reader).take(LARGEST_FRAME as u64 + 1).read_until(b'\n', &mut line).await;
        if line.pop_if(|last| *last == b'\n').is_none() {
            let too_long = read.is_ok_and(|length| length > LARGEST_FRAME);
            return if too_long { Err("sent a frame that is too large".into()) } else { Ok(()) };
        }
        connection.receive(serde_json::from_slice(&line).map_err(|error| format!("sent a broken frame: {error}"))?);
        // One read may hold hundreds of frames.
        tokio::task::coop::consume_budget().await;
    }
}

/// Returns when the guest's end closes. Small frames that are waiting go out in one write.
async fn write_frames(mut writer: WriteHalf<'_>, mut queued: UnboundedReceiver<Queued>) {
    while let Some((mut bytes, _charge)) = queued.recv().await {
        while bytes.len() < BUFFER
            && let Ok((next, _)) = queued.try_recv()
        {
            bytes.extend(next);
        }
        if writer.write_all(&bytes).await.is_err() {
            return;
        }
    }
}
