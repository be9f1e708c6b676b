//! As much HTTP/1.1 as model clients use.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Write};

#[derive(Clone, Debug)]
pub struct HttpRequest {
    pub method: String,
    pub path: String,
    /// With names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

/// `None` once the client has gone.
pub(crate) fn read_request(client: &mut impl BufRead) -> io::Result<Option<HttpRequest>> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if client.read_until(b'\n', &mut head)? == 0 {
            return Ok(None);
        }
    }
    let mut slots = [httparse::EMPTY_HEADER; 64];
    let mut parsed = httparse::Request::new(&mut slots);
    parsed.parse(&head).map_err(io::Error::other)?;
    let header = |header: &httparse::Header| {
        (header.name.to_ascii_lowercase(), String::from_utf8_lossy(header.value).into_owned())
    };
    let headers: BTreeMap<_, _> = parsed.headers.iter().map(header).collect();
    let mut body = vec![0; headers.get("content-length").and_then(|length| length.parse().ok()).unwrap_or(0)];
    client.read_exact(&mut body)?;
    Ok(Some(HttpRequest {
        method: parsed.method.unwrap_or_default().to_owned(),
        path: parsed.path.unwrap_or_default().to_owned(),
        headers,
        body,
    }))
}

pub(crate) struct HttpResponse<'a> {
    pub status: u16,
    pub headers: &'a [(String, String)],
    pub chunks: Vec<&'a [u8]>,
    /// Whether the body has its end.
    pub whole: bool,
}

/// Writes it all at once, so that the stand-in adds no delay of its own.
pub(crate) fn write_response(mut client: impl Write, response: HttpResponse) -> io::Result<()> {
    let content_type = if response.status == 200 { "text/event-stream" } else { "application/json" };
    let mut bytes = Vec::new();
    write!(bytes, "HTTP/1.1 {} \r\ncontent-type: {content_type}\r\ntransfer-encoding: chunked\r\n", response.status)?;
    for (name, value) in response.headers {
        write!(bytes, "{name}: {value}\r\n")?;
    }
    bytes.extend(b"\r\n");
    let chunks = response.chunks.into_iter().filter(|chunk| !chunk.is_empty());
    for chunk in chunks.chain(response.whole.then_some(&b""[..])) {
        write!(bytes, "{:x}\r\n", chunk.len())?;
        bytes.extend_from_slice(chunk);
        bytes.extend(b"\r\n");
    }
    client.write_all(&bytes)
}
