//! Where the server is, and how a connection to it is made. No error here quotes the URL, which holds a password.

use std::fmt::Display;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::{AsyncMessage, Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::failure::Failure;
use crate::StoreError;

/// How long a server may leave a new connection, or a packet, unanswered.
const SILENCE: Duration = Duration::from_secs(10);
/// How long a process that was paused in a transaction may keep its locks.
const LONGEST_IDLE_TRANSACTION: Duration = Duration::from_secs(5);

/// Every statement has its index. A plan that was made while a table was small must not go on scanning it.
const SETTINGS: &str = "
    SET enable_seqscan = off;
    SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';";

pub(super) struct Server {
    config: Config,
    tls: MakeRustlsConnect,
    settings: String,
}

impl Server {
    pub fn new(url: &str, lease: Duration) -> Result<Self, StoreError> {
        let (config, roots) = parse(url)?;
        let tls = tls(config.get_ssl_mode(), roots.as_deref())?;
        let idle = lease.min(LONGEST_IDLE_TRANSACTION).as_millis();
        Ok(Self { config, tls, settings: format!("{SETTINGS} SET idle_in_transaction_session_timeout = {idle};") })
    }

    /// The connection is served by the current runtime, and closes when the client is dropped.
    pub async fn connect(&self, notified: impl Fn(&str) + Send + 'static) -> Result<Client, Failure> {
        let connecting = async {
            let (client, mut connection) = self.config.connect(self.tls.clone()).await?;
            tokio::spawn(async move {
                // The client hears of an error from its next request.
                while let Some(Ok(message)) = std::future::poll_fn(|context| connection.poll_message(context)).await {
                    if let AsyncMessage::Notification(notification) = message {
                        notified(notification.payload());
                    }
                }
            });
            client.batch_execute(&self.settings).await?;
            Ok(client)
        };
        let silent = |_| Err(Failure::Lost("the server did not answer".into()));
        tokio::time::timeout(SILENCE, connecting).await.unwrap_or_else(silent)
    }
}

/// Also gives the path of the root certificates. The driver knows neither that option nor the `verify` modes.
pub(super) fn parse(url: &str) -> Result<(Config, Option<String>), StoreError> {
    let malformed = || unusable("it must read postgres://USER:PASSWORD@HOST/DATABASE, with signs percent-encoded");
    if !["postgres://", "postgresql://"].iter().any(|scheme| url.starts_with(scheme)) {
        return Err(malformed());
    }
    let (base, query) = url.split_once('?').unwrap_or((url, ""));
    let (mut options, mut roots) = (Vec::new(), None);
    for option in query.split('&') {
        match option.split_once('=') {
            Some(("sslrootcert", "system")) => {}
            Some(("sslrootcert", path)) => roots = Some(percent_decode_str(path).decode_utf8_lossy().into_owned()),
            Some(("sslmode", "verify-ca" | "verify-full")) => options.push("sslmode=require"),
            _ => options.push(option),
        }
    }
    let mut config: Config = format!("{base}?{}", options.join("&")).parse().map_err(|_| malformed())?;

    if !options.iter().any(|option| option.starts_with("sslmode=")) {
        let is_local =
            config.get_hosts().iter().all(is_local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
        config.ssl_mode(if is_local && roots.is_none() { SslMode::Disable } else { SslMode::Require });
    }
    if config.get_application_name().is_none() {
        config.application_name("pier");
    }
    config.keepalives_idle(SILENCE).tcp_user_timeout(SILENCE);
    Ok((config, roots))
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback()),
        Host::Unix(_) => true,
    }
}

/// Whenever TLS is used, the server's certificate and name are checked.
fn tls(mode: SslMode, roots: Option<&str>) -> Result<MakeRustlsConnect, StoreError> {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but aws-lc takes minutes to build")]
    let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().map_err(unusable)?;
    let builder = match roots {
        _ if mode == SslMode::Disable => builder.with_root_certificates(RootCertStore::empty()),
        Some(path) => {
            let unreadable = |error: &dyn Display| unusable(format!("its sslrootcert cannot be read: {error}"));
            let mut store = RootCertStore::empty();
            for certificate in CertificateDer::pem_file_iter(path).map_err(|error| unreadable(&error))? {
                store.add(certificate.map_err(|error| unreadable(&error))?).map_err(|error| unreadable(&error))?;
            }
            builder.with_root_certificates(store)
        }
        None => builder.with_platform_verifier().map_err(unusable)?,
    };
    Ok(MakeRustlsConnect::new(builder.with_no_client_auth()))
}

fn unusable(cause: impl Display) -> StoreError {
    StoreError::BadUrl(cause.to_string())
}

#[cfg(test)]
mod tests {
    use super::{SslMode, parse};

    #[test]
    fn only_a_local_server_goes_without_tls_unless_the_url_says_so() {
        for (url, mode) in [
            ("postgres://u:p@localhost/d", SslMode::Disable),
            ("postgres://u:p@[::1]:5433/d", SslMode::Disable),
            ("postgresql:///d?host=/run/postgresql", SslMode::Disable),
            ("postgres://u:p@db.example/d", SslMode::Require),
            ("postgres://u:p@localhost,db.example/d", SslMode::Require),
            ("postgres://u:p@localhost/d?sslmode=verify-full", SslMode::Require),
            ("postgres://u:p@localhost/d?sslrootcert=/ca.pem", SslMode::Require),
            ("postgres://u:p@db.example/d?sslmode=disable", SslMode::Disable),
        ] {
            assert_eq!(parse(url).unwrap().0.get_ssl_mode(), mode, "{url}");
        }
    }
}
