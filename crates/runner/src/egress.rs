//! The HTTP proxy that is a sandbox's only way out. It judges addresses as a plugin's `net` grants do.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use pier_sandbox::{Reach, Trust};
use reqwest::Url;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UnixListener, UnixStream};
use tokio::task::JoinSet;

const MOST_CONNECTIONS: usize = 128;
const LARGEST_HEAD: usize = 64 << 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// What sends a sandbox's programs to the proxy, and leaves them their own loopback.
pub(crate) fn variables(port: u16) -> impl Iterator<Item = (&'static str, String)> {
    let proxies = ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"];
    let direct = ["no_proxy", "NO_PROXY"].map(|name| (name, "localhost,127.0.0.1,::1".to_owned()));
    let proxies = proxies.map(|name| (name, format!("http://127.0.0.1:{port}")));
    proxies.into_iter().chain(direct).chain([("NODE_USE_ENV_PROXY", "1".to_owned())])
}

/// Dropping this closes its connections.
pub(crate) async fn serve(listener: UnixListener, trust: Arc<Trust>) -> io::Result<()> {
    let mut connections = JoinSet::new();
    loop {
        if connections.len() >= MOST_CONNECTIONS {
            connections.join_next().await;
        }
        connections.spawn(carry(listener.accept().await?.0, trust.clone()));
    }
}

struct Request {
    url: Url,
    is_tunnel: bool,
    /// What has been read for the server.
    opening: Vec<u8>,
}

/// An HTTP status and its reason.
struct Refusal(u16, String);

async fn carry(mut client: UnixStream, trust: Arc<Trust>) -> io::Result<()> {
    let opened = async {
        let request = read_request(&mut client).await.ok_or_else(|| Refusal(400, "Not a request to a proxy".into()))?;
        connect(&request.url, &trust).await.map(|server| (request, server))
    };
    let (request, mut server) = match opened.await {
        Ok(opened) => opened,
        Err(Refusal(status, reason)) => {
            let response = format!("HTTP/1.1 {status} {reason}\r\nConnection: close\r\n\r\n{reason}\n");
            return client.write_all(response.as_bytes()).await;
        }
    };
    if request.is_tunnel {
        client.write_all(b"HTTP/1.1 200 Connected\r\n\r\n").await?;
    }
    server.set_nodelay(true)?;
    server.write_all(&request.opening).await?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}

async fn read_request(client: &mut UnixStream) -> Option<Request> {
    let mut bytes = Vec::with_capacity(4096);
    while bytes.len() < LARGEST_HEAD && client.read_buf(&mut bytes).await.ok()? > 0 {
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut head = httparse::Request::new(&mut headers);
        if let httparse::Status::Complete(length) = head.parse(&bytes).ok()? {
            let mut request = translate(&head)?;
            request.opening.extend_from_slice(&bytes[length..]);
            return Some(request);
        }
    }
    None
}

fn translate(head: &httparse::Request<'_, '_>) -> Option<Request> {
    let (method, target) = (head.method?, head.path?);
    if method == "CONNECT" {
        return Some(Request { url: format!("https://{target}").parse().ok()?, is_tunnel: true, opening: Vec::new() });
    }
    let url = Url::parse(target).ok().filter(|url| url.scheme() == "http")?;
    let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
    // The connection's next request might be meant for another host.
    let mut opening =
        format!("{method} {}{query} HTTP/1.{}\r\nConnection: close\r\n", url.path(), head.version?).into_bytes();
    for header in head.headers.iter() {
        let name = header.name.to_ascii_lowercase();
        if name != "connection" && !name.starts_with("proxy-") {
            opening.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
    }
    opening.extend_from_slice(b"\r\n");
    Some(Request { url, is_tunnel: false, opening })
}

/// Connects to just the addresses that were judged, so a name cannot change between check and use.
async fn connect(url: &Url, trust: &Trust) -> Result<TcpStream, Refusal> {
    let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
    let denied = || Refusal(403, format!("PIER_RUNNER_NET does not open {host}:{port}"));
    let unreachable = || Refusal(502, format!("Cannot reach {host}:{port}"));
    let reach = trust.reach(host, port).ok_or_else(denied)?;
    let found = tokio::net::lookup_host((host.trim_matches(['[', ']']), port)).await.map_err(|_| unreachable())?;
    let admitted: Vec<_> = found.filter(|address| admits(&reach, *address)).collect();
    for address in &admitted {
        if let Ok(Ok(server)) = tokio::time::timeout(CONNECT_TIMEOUT, TcpStream::connect(address)).await {
            return Ok(server);
        }
    }
    Err(if admitted.is_empty() { denied() } else { unreachable() })
}

/// The host's own public address would lead behind its firewall, so it has to be named too.
fn admits(reach: &Reach, address: SocketAddr) -> bool {
    let ip = address.ip().to_canonical();
    let is_named = ip.is_loopback() || matches!(reach, Reach::Limited { named, .. } if named.contains(&ip));
    reach.admits(ip) && (is_named || !is_own(ip, address.port()))
}

/// Asks the routing table, and sends nothing.
fn is_own(ip: IpAddr, port: u16) -> bool {
    let any = if ip.is_ipv4() { IpAddr::from(Ipv4Addr::UNSPECIFIED) } else { IpAddr::from(Ipv6Addr::UNSPECIFIED) };
    let source =
        UdpSocket::bind((any, 0)).and_then(|socket| socket.connect((ip, port)).and_then(|()| socket.local_addr()));
    source.is_ok_and(|source| source.ip() == ip)
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncWriteExt;
    use tokio::net::UnixStream;

    use super::read_request;

    #[test]
    fn a_damaged_head_is_refused_or_passed_on_without_the_proxys_headers() {
        let samples = [
            "CONNECT a.example:443 HTTP/1.1\r\nHost: a.example\r\n\r\nhello",
            "POST http://[::1]:80/a%20b?c HTTP/1.1\r\nProxy-Authorization: d\r\nConnection: keep-alive\r\nA: e\r\n\r\nbody",
        ];
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
        pier_testkit::fuzz_bytes(&samples, |bytes| {
            let request = runtime.block_on(async {
                let ((mut client, mut proxy), bytes) = (UnixStream::pair().unwrap(), bytes.to_vec());
                tokio::spawn(async move { client.write_all(&bytes).await });
                read_request(&mut proxy).await
            });
            if let Some(request) = request.filter(|request| !request.is_tunnel) {
                let opening = String::from_utf8_lossy(&request.opening).to_lowercase();
                let head = opening.split_once("\r\n\r\n").unwrap().0;
                assert!(head.matches("\nconnection:").count() == 1 && !head.contains("\nproxy-"), "{head}");
            }
        });
    }
}
