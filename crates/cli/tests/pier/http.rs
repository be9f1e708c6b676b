//! A blocking client of `pier serve`, with a connection for each request.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;

/// Longer than Pier waits for a silent model. A run that takes this long is lost.
pub const PATIENCE: Duration = Duration::from_secs(420);

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub head: String,
    /// A string, unless it is JSON.
    pub body: Value,
}

impl Reply {
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(self.status < 300, "{self:?}");
        self.body
    }

    pub fn refusal(&self) -> (u16, &str) {
        (self.status, self.body["error"]["code"].as_str().unwrap_or_default())
    }
}

pub fn exchange(address: &str, headers: &str, method: &str, path: &str, body: &Value) -> io::Result<Reply> {
    let (mut socket, body, mut reply) = (TcpStream::connect(address)?, body.to_string(), String::new());
    socket.set_read_timeout(Some(PATIENCE))?;
    let head = format!("{method} {path} HTTP/1.0\r\nHost: {address}\r\n{headers}");
    socket.write_all(format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
    socket.read_to_string(&mut reply)?;
    let (head, body) = reply.split_once("\r\n\r\n").ok_or(io::ErrorKind::UnexpectedEof)?;
    let body = if head.contains("content-type: application/json") { serde_json::from_str(body)? } else { body.into() };
    Ok(Reply { status: head[9..12].parse().unwrap(), head: head.into(), body })
}

/// Repeats a request while the process or its database is away, as a careful client would.
pub fn until_answered(
    address: impl Fn() -> Option<String>,
    token: &str,
    method: &str,
    path: &str,
    body: &Value,
) -> Reply {
    let (began, headers) = (Instant::now(), format!("Authorization: Bearer {token}"));
    loop {
        match address().map(|address| exchange(&address, &headers, method, path, body)) {
            Some(Ok(reply)) if reply.status != 503 => return reply,
            last => assert!(began.elapsed() < PATIENCE, "{method} {path} {body} got {last:?}"),
        }
        sleep(Duration::from_millis(100));
    }
}

/// Where a process says that it listens, once it has.
pub fn address_in(output: &str) -> Option<String> {
    let rest = output.split_once("127.0.0.1:")?.1;
    Some(format!("127.0.0.1:{}", rest.split_once(|sign: char| !sign.is_ascii_digit())?.0))
}
