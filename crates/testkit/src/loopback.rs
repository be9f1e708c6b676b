//! The server that the stand-ins run on.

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

pub(crate) type Requests<'a> = &'a mut dyn Iterator<Item = HttpRequest>;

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
        Self::listen(move |client, requests| {
            for Reply { status, body, whole } in requests.map_while(&answer) {
                let head = format!("HTTP/1.1 {status} \r\ncontent-length: {}\r\n\r\n", body.len());
                let body = &body[..if whole { body.len() } else { body.len() / 2 }];
                client.write_all(&[head.as_bytes(), body].concat())?;
                if !whole {
                    break;
                }
            }
            Ok(())
        })
    }

    /// Gives `serve` each connection and its requests, which end when the client goes or the server stops.
    pub fn listen(serve: impl Fn(&mut &TcpStream, Requests) -> io::Result<()> + Send + Sync + 'static) -> Self {
        let bound = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|socket| Ok((socket.local_addr()?, socket)));
        let (address, listener) = bound.unwrap_or_else(|error| panic!("cannot listen on loopback: {error}"));
        let server = Self { address, stopped: Arc::default() };
        let (stopped, serve) = (server.stopped.clone(), Arc::new(serve));
        thread::spawn(move || {
            for client in listener.incoming().take_while(|_| !stopped.load(Ordering::Relaxed)).flatten() {
                let (stopped, serve) = (stopped.clone(), serve.clone());
                thread::spawn(move || {
                    client.set_nodelay(true)?;
                    let mut reader = BufReader::new(&client);
                    let requests = std::iter::from_fn(|| read_request(&mut reader).ok().flatten());
                    serve(&mut &client, &mut requests.take_while(|_| !stopped.load(Ordering::Relaxed)))
                });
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
