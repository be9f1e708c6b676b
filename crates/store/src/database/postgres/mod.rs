//! All that is particular to PostgreSQL: a pool of connections for transactions, and one more for the beacon.

mod beacon;
mod driver;
mod failure;
mod inspect;
mod libpq;
mod migrate;
mod pool;
mod server;

use std::sync::Arc;
use std::time::Duration;

#[cfg(test)]
pub(crate) use beacon::STATEMENTS;
pub(crate) use inspect::inspect;
pub(crate) use libpq::variables;
use tokio::runtime::Runtime;

use crate::StoreError;
use crate::wakes::Wakes;
use beacon::Beacon;
use pool::Pool;
use server::Server;

pub(super) struct Postgres {
    pub pool: Pool,
    pub beacon: Beacon,
}

impl Postgres {
    /// Migrates the database, and enters this process among the living as `me`.
    pub async fn connect(url: &str, me: &str, lease: Duration) -> Result<(Self, Arc<Wakes>), StoreError> {
        let server = Arc::new(Server::new(url, lease)?);
        let (beacon, wakes) = Beacon::start(server.clone(), me, lease).await?;
        Ok((Self { pool: Pool::start(&server)?, beacon }, wakes))
    }
}

/// Each connection has a thread and a runtime to itself: a closure can block on it, and a busy process still beats.
fn spawn(name: &str, body: impl FnOnce(&Runtime) + Send + 'static) -> Result<(), StoreError> {
    let run = move || {
        // Without a runtime the body is dropped, which whoever waits for it notices.
        if let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_all().build() {
            body(&runtime);
        }
    };
    let thread = std::thread::Builder::new().name(name.into()).spawn(run);
    thread.map(drop).map_err(|error| StoreError::Database(error.to_string()))
}
