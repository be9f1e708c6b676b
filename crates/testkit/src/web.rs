//! A stand-in for any small HTTP API.

use std::io::{self, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;

use crate::http::{HttpRequest, read_request};

/// A server on loopback, which lasts as long as the process.
pub struct WebServer {
    /// Such as `http://127.0.0.1:4000`.
    pub url: String,
    requests: Arc<Mutex<Vec<HttpRequest>>>,
}

impl WebServer {
    /// `answer` gives a status and a JSON body. It may block: it holds up only its own connection.
    pub fn start(answer: impl Fn(&HttpRequest) -> (u16, String) + Send + Sync + 'static) -> Self {
        let bound = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|socket| Ok((socket.local_addr()?, socket)));
        let (address, listener) = bound.unwrap_or_else(|error| panic!("cannot listen on loopback: {error}"));
        let server = Self { url: format!("http://{address}"), requests: Arc::default() };
        let requests = server.requests.clone();
        let serve = Arc::new(move |mut client: TcpStream| -> io::Result<()> {
            let Some(request) = read_request(&mut BufReader::new(&client))? else { return Ok(()) };
            requests.lock().push(request.clone());
            let (status, body) = answer(&request);
            let head = format!("HTTP/1.1 {status} \r\ncontent-type: application/json\r\nconnection: close");
            client.write_all(format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes())
        });
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let serve = serve.clone();
                thread::spawn(move || serve(client));
            }
        });
        server
    }

    /// Each is recorded before it is answered.
    pub fn requests(&self) -> Vec<HttpRequest> {
        self.requests.lock().clone()
    }
}

impl HttpRequest {
    /// Empty if it is missing.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    /// `null` if the body is not JSON.
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}
