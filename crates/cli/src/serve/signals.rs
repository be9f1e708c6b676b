use tokio::signal::unix::{SignalKind, signal};

/// The future ends at SIGTERM or Ctrl-C. A second signal exits at once, which runs survive as they do any crash.
pub fn listen() -> std::io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut next = async move || {
        tokio::select! {
            _ = terminate.recv() => SignalKind::terminate(),
            _ = interrupt.recv() => SignalKind::interrupt(),
        }
    };
    Ok(async move {
        next().await;
        tracing::info!("Shutting down");
        tokio::spawn(async move { std::process::exit(128 + next().await.as_raw_value()) });
    })
}
