//! The host's end of the socket to a guest. A frame is one line.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe::Receiver;
use tokio::sync::mpsc::UnboundedReceiver;

use super::connection::Queued;
use super::frame::LARGEST_FRAME;
use super::{BUFFER, Connection};

/// It is watched for room only while it is full. The host would otherwise be woken each time that the guest takes a frame.
pub(super) struct Socket {
    reader: Receiver,
    writer: UnixStream,
}

impl Socket {
    pub fn new(socket: UnixStream) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self { reader: Receiver::from_owned_fd_unchecked(socket.try_clone()?.into())?, writer: socket })
    }

    /// Carries frames both ways until the guest's end closes. An error says how the guest broke the protocol.
    pub async fn carry(self, queued: UnboundedReceiver<Queued>, connection: &Arc<Connection>) -> Result<(), String> {
        tokio::select! {
            ended = read_frames(self.reader, connection) => ended,
            () = write_frames(self.writer, queued) => Ok(()),
        }
    }
}

async fn read_frames(reader: Receiver, connection: &Arc<Connection>) -> Result<(), String> {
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

/// Small frames that are waiting go out in one write.
async fn write_frames(mut socket: UnixStream, mut queued: UnboundedReceiver<Queued>) {
    while let Some((mut bytes, _charge)) = queued.recv().await {
        while bytes.len() < BUFFER
            && let Ok((next, _)) = queued.try_recv()
        {
            bytes.extend(next);
        }
        let Ok(same) = write_all(socket, &bytes).await else { return };
        socket = same;
    }
}

async fn write_all(mut socket: UnixStream, bytes: &[u8]) -> io::Result<UnixStream> {
    // A lasting error shows again below.
    let rest = &bytes[socket.write(bytes).unwrap_or(0)..];
    if rest.is_empty() {
        return Ok(socket);
    }
    let mut watched = tokio::net::UnixStream::from_std(socket)?;
    watched.write_all(rest).await?;
    watched.into_std()
}
