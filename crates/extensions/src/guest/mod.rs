//! A guest process, and the pipe to it.

mod call;
mod connection;
mod frame;
mod request;

use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::process::Stdio;
use std::sync::Arc;

use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::{ReadHalf, WriteHalf};
use tokio::process::{Child, Command};
use tokio::sync::mpsc::{self, UnboundedReceiver};

pub use call::{Call, CallError, Step};
pub use connection::{Connection, Responder};
pub use frame::Payload;
use frame::{LARGEST_FRAME, Outgoing};
pub use request::{Reporter, Request, Response};

use crate::ExtensionOptions;

const BUFFER: usize = 64 << 10;

/// Owns the process, which is killed when this is dropped.
pub struct Guest {
    pub connection: Arc<Connection>,
}

impl Guest {
    pub fn spawn(options: &ExtensionOptions, setup: impl Serialize) -> io::Result<Self> {
        let (mut ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        let (program, arguments) = &options.guest_command;
        let child = Command::new(program)
            .args(arguments)
            .current_dir(&options.cwd)
            .env_clear()
            // The C library reads the time zone from the process environment.
            .envs(options.env.get("TZ").map(|zone| ("TZ", zone)))
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            // Ctrl-C goes to the host, which decides what becomes of the guest.
            .process_group(0)
            .kill_on_drop(true)
            .spawn()?;

        // Written here, so that the guest gets to work even while the caller keeps the runtime busy.
        let setup = Outgoing::Request { id: None, thread: None, method: "setup", value: setup };
        let mut setup = setup.encode().map_err(|error| io::Error::other(error.about("It")))?;
        ours.set_nonblocking(true)?;
        let written = ours.write(&setup).unwrap_or(0);
        let (outbox, queued) = mpsc::unbounded_channel();
        outbox.send(setup.split_off(written)).ok();

        let connection = Arc::new(Connection::new(outbox, options.secrets.clone()));
        tokio::spawn(supervise(child, UnixStream::from_std(ours)?, queued, connection.clone()));
        Ok(Self { connection })
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        self.connection.end("was stopped".into());
    }
}

async fn supervise(
    mut child: Child,
    mut socket: UnixStream,
    queued: UnboundedReceiver<Vec<u8>>,
    connection: Arc<Connection>,
) {
    let (reader, writer) = socket.split();
    let breach = tokio::select! {
        outcome = read_frames(reader, &connection) => outcome.err(),
        () = write_frames(writer, queued) => None,
        () = connection.ended.cancelled() => None,
    };
    child.start_kill().ok();
    let status = child.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string());
    connection.end(breach.unwrap_or_else(|| format!("died ({status})")));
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
async fn write_frames(mut writer: WriteHalf<'_>, mut queued: UnboundedReceiver<Vec<u8>>) {
    while let Some(mut bytes) = queued.recv().await {
        while bytes.len() < BUFFER
            && let Ok(next) = queued.try_recv()
        {
            bytes.extend(next);
        }
        if writer.write_all(&bytes).await.is_err() {
            return;
        }
    }
}
