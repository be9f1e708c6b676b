//! A web server on loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use parking_lot::Mutex;

/// "hello", as gzip writes it.
const GZIPPED: &[u8] = b"\x1f\x8b\x08\0\0\0\0\0\0\x03\xcb\x48\xcd\xc9\xc9\x07\0\x86\xa6\x10\x36\x05\0\0\0";

pub struct Server {
    pub port: u16,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let requests = server.requests.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let requests = requests.clone();
                std::thread::spawn(move || serve(&stream, &requests));
            }
        });
        server
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// The first line of each.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().clone()
    }
}

fn serve(mut stream: &TcpStream, requests: &Mutex<Vec<String>>) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let lines: Vec<_> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    requests.lock().push(lines.first().cloned().unwrap_or_default());
    let header = |name| {
        let mut fields = lines.iter().filter_map(|line| line.split_once(": "));
        fields.find(|(known, _)| known.eq_ignore_ascii_case(name)).unwrap_or_default().1
    };
    let mut body = String::new();
    (&mut reader).take(header("content-length").parse().unwrap_or(0)).read_to_string(&mut body)?;
    let mut words = lines.first().map_or("", String::as_str).split(' ');
    let (method, path) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());

    let mut reply = |head: &str, body: &[u8]| {
        // In one piece, since Node loses a status text that arrives in several.
        stream.write_all(format!("HTTP/1.1 {head}\r\nconnection: close\r\n\r\n").as_bytes())?;
        stream.write_all(body)
    };
    match path.split_once('?').unwrap_or((path, "")) {
        ("/hello", _) => reply("200 Fine", b"hello"),
        ("/large", _) => reply("200 OK", &[b'x'; 1 << 20]),
        ("/gzip", _) => reply("200 OK\r\ncontent-encoding: gzip", GZIPPED),
        ("/short", _) => reply("200 OK\r\ncontent-length: 99", b"hello"),
        ("/echo", _) => reply("200 OK", format!("{method} [{}] [{body}]", header("authorization")).as_bytes()),
        ("/length", _) => reply("200 OK", format!("[{}]", header("content-length")).as_bytes()),
        ("/circle", _) => reply("302 Found\r\nlocation: /circle", b""),
        ("/silent", _) => reader.read(&mut [0]).map(drop),
        ("/endless", _) => {
            reply("200 OK", b"")?;
            io::copy(&mut io::repeat(b'x'), &mut stream).map(drop)
        }
        (status, location) => reply(&format!("{} Moved\r\nlocation: {location}", status.trim_matches('/')), b""),
    }
}
