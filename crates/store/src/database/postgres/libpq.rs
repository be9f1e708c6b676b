//! The database's URL as libpq's variables, which keep the password off a command line.

use std::path::Path;

use tokio_postgres::config::{Host, SslMode};

use super::server::parse;
use crate::StoreError;

/// Where systems keep their authorities. Only libpq 16 and later find them by the name `system`.
const BUNDLES: [&str; 3] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

pub(crate) fn variables(url: &str) -> Result<Vec<(&'static str, String)>, StoreError> {
    let (config, roots) = parse(url)?;
    let host = |host: &Host| match host {
        Host::Tcp(name) => name.clone(),
        Host::Unix(folder) => folder.display().to_string(),
    };
    let bundle = || BUNDLES.into_iter().find(|bundle| Path::new(bundle).exists()).unwrap_or("system").to_owned();
    let roots = roots.or_else(|| std::env::var("SSL_CERT_FILE").ok()).unwrap_or_else(bundle);
    let (mode, roots) = match config.get_ssl_mode() {
        SslMode::Disable => ("disable", String::new()),
        SslMode::Prefer => ("prefer", roots),
        _ => ("verify-full", roots),
    };
    let all = [
        ("PGHOST", list(config.get_hosts(), host)),
        ("PGHOSTADDR", list(config.get_hostaddrs(), ToString::to_string)),
        ("PGPORT", list(config.get_ports(), ToString::to_string)),
        ("PGUSER", config.get_user().unwrap_or_default().into()),
        ("PGPASSWORD", String::from_utf8_lossy(config.get_password().unwrap_or_default()).into()),
        ("PGDATABASE", config.get_dbname().unwrap_or_default().into()),
        ("PGOPTIONS", config.get_options().unwrap_or_default().into()),
        ("PGSSLMODE", mode.into()),
        ("PGSSLROOTCERT", roots),
        ("PGCONNECT_TIMEOUT", "10".into()),
    ];
    Ok(all.into_iter().filter(|(_, value)| !value.is_empty()).collect())
}

fn list<T>(items: &[T], text: impl Fn(&T) -> String) -> String {
    items.iter().map(text).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::variables;

    #[test]
    fn a_remote_server_is_verified_as_pier_verifies_it() {
        let found = variables("postgres://pier:p%40ss@db.example:5433/main?sslrootcert=/ca.pem").unwrap();
        let found: Vec<_> = found.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let expected = "PGHOST=db.example PGPORT=5433 PGUSER=pier PGPASSWORD=p@ss PGDATABASE=main \
            PGSSLMODE=verify-full PGSSLROOTCERT=/ca.pem PGCONNECT_TIMEOUT=10";
        assert_eq!(found.join(" "), expected);
    }
}
