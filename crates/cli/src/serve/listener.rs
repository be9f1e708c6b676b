use std::io;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket, lookup_host};
use tokio_util::sync::CancellationToken;

/// Connections that wait to be accepted. A burst of runs would overflow the usual 128.
const BACKLOG: u32 = 4_096;
/// How long a connection may go without sending a whole request head. It outlasts common load balancers' idle time.
const LONGEST_SILENCE: Duration = Duration::from_secs(75);

pub async fn bind(address: &str) -> io::Result<TcpListener> {
    let address = lookup_host(address).await?.next().ok_or(io::ErrorKind::AddrNotAvailable)?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    socket.set_reuseaddr(true)?;
    // Accepted connections inherit it, so that each event of a stream leaves at once.
    socket.set_nodelay(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// After `stop`, lets the requests under way finish.
pub async fn serve(mut listener: TcpListener, app: Router, stop: CancellationToken) {
    let (mut http, connections) = (http1::Builder::new(), GracefulShutdown::new());
    http.timer(TokioTimer::new()).header_read_timeout(LONGEST_SILENCE);
    while let Some((stream, _)) = stop.run_until_cancelled(axum::serve::Listener::accept(&mut listener)).await {
        let connection = http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(app.clone()));
        tokio::spawn(connections.watch(connection));
    }
    drop(listener);
    connections.shutdown().await;
}
