use tokio_postgres::Client;

use super::failure::Failure;
use crate::StoreError;
use crate::schema::MIGRATIONS;

/// Processes that start together take the lock in turn. Its number spells `pier`.
const BEGIN: &str = "
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL enable_seqscan = on;
    SELECT pg_advisory_xact_lock(1885955442);
    CREATE TABLE IF NOT EXISTS schema_versions (version BIGINT NOT NULL PRIMARY KEY);";

/// After a failure the client must be dropped, which undoes everything.
pub(super) async fn migrate(client: &Client) -> Result<(), Failure> {
    client.batch_execute(BEGIN).await?;
    let found: i64 =
        client.query_one("SELECT COALESCE(MAX(version), 0) FROM schema_versions", &[]).await?.try_get(0)?;
    let known = MIGRATIONS.len() as i64;
    if found > known {
        return Err(StoreError::TooNew { place: "the database".into(), found, known }.into());
    }
    for (version, migration) in (1_i64..).zip(MIGRATIONS).skip(found as usize) {
        client.batch_execute(migration).await?;
        client.execute("INSERT INTO schema_versions (version) VALUES ($1)", &[&version]).await?;
    }
    Ok(client.batch_execute("COMMIT").await?)
}
