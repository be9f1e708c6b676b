//! A server for stand-ins whose responses are not streams.

use std::io::{self, BufReader, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use serde_json::Value;

use crate::http::{HttpRequest, read_request};

/// Has a thread for each connection. Dropping it stops it.
pub(crate) struct Loopback {
    pub address: SocketAddr,
    stopped: Arc<AtomicBool>,
}

pub(crate) struct Reply {
    pub status: u16,
    pub body: Vec<u8>,
    /// Otherwise the connection closes halfway through the body.
    pub whole: bool,
}

impl Reply {
    pub fn json(status: u16, body: &Value) -> Self {
        Self { status, body: body.to_string().into_bytes(), whole: true }
    }
}

impl Loopback {
    /// Where `answer` has no reply, the connection closes.
    pub fn start(answer: impl Fn(HttpRequest) -> Option<Reply> + Send + Sync + 'static) -> Self {
        let bound = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|socket| Ok((socket.local_addr()?, socket)));
        let (address, listener) = bound.unwrap_or_else(|error| panic!("cannot listen on loopback: {error}"));
        let server = Self { address, stopped: Arc::default() };
        let (stopped, answer) = (server.stopped.clone(), Arc::new(answer));
        thread::spawn(move || {
            for client in listener.incoming().take_while(|_| !stopped.load(Ordering::Relaxed)).flatten() {
                let (stopped, answer) = (stopped.clone(), answer.clone());
                thread::spawn(move || serve(&client, &stopped, &*answer));
            }
        });
        server
    }
}

impl Drop for Loopback {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::Relaxed);
        // Wakes the listener, which then sees that it has been stopped.
        let _ = TcpStream::connect(self.address);
    }
}

fn serve(
    mut client: &TcpStream,
    stopped: &AtomicBool,
    answer: &dyn Fn(HttpRequest) -> Option<Reply>,
) -> io::Result<()> {
    client.set_nodelay(true)?;
    let mut reader = BufReader::new(client);
    while let Some(reply) = read_request(&mut reader)?.filter(|_| !stopped.load(Ordering::Relaxed)).and_then(answer) {
        let Reply { status, body, whole } = reply;
        let head = format!("HTTP/1.1 {status} \r\ncontent-length: {}\r\n\r\n", body.len());
        client.write_all(&[head.as_bytes(), &body[..if whole { body.len() } else { body.len() / 2 }]].concat())?;
        if !whole {
            break;
        }
    }
    Ok(())
}
