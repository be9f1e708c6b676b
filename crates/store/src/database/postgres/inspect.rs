//! Reads a database without joining the processes that use it.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio_postgres::{Client, Row};

use super::failure::Failure;
use super::server::Server;
use crate::inspection::{DEPLOYMENT, SECTIONS, TEAM_SECTIONS};
use crate::{Inspection, StoreError};

const STANDING: &str = "SELECT to_regclass('schema_versions') IS NOT NULL,
    COALESCE(has_schema_privilege(current_schema(), 'CREATE'), false)
        AND current_setting('transaction_read_only') = 'off'";

pub(crate) async fn inspect(url: &str, section: &str) -> Result<Inspection, StoreError> {
    let client = Server::new(url, Duration::MAX)?.connect(|_| {}).await?;
    Ok(read(&client, section).await?)
}

async fn read(client: &Client, section: &str) -> Result<Inspection, Failure> {
    let standing = client.query_one(STANDING, &[]).await?;
    let (is_set_up, is_writable): (bool, bool) = (standing.try_get(0)?, standing.try_get(1)?);
    let mut format = 0;
    if is_set_up {
        format = client.query_one("SELECT COALESCE(MAX(version), 0) FROM schema_versions", &[]).await?.try_get(0)?;
    }
    let mut found = Inspection::at_format(format, "the database")?;
    found.is_read_only = !is_writable;
    if found.has_settings() {
        found.deployment = pairs(client.query(DEPLOYMENT, &[]).await?)?;
        found.sections = pairs(client.query(SECTIONS, &[&section]).await?)?;
        found.team_sections = pairs(client.query(TEAM_SECTIONS, &[]).await?)?;
    }
    Ok(found)
}

fn pairs(rows: Vec<Row>) -> Result<BTreeMap<String, String>, Failure> {
    rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect()
}
