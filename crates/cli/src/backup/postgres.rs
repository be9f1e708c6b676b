use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use pier_service::PinnedPlugin;
use pier_store::Inspection;

use crate::Context;
use crate::failure::Failure;

/// Without the list of live processes, their runs are free as soon as the dump is restored.
const OPTIONS: [&str; 3] = ["--format=custom", "--no-password", "--exclude-table-data=processes"];

/// Has `pg_dump` write `file`. Returns what the database held just before.
pub fn dump(Context { env, secrets, .. }: &Context, url: &str, file: &Path) -> Result<Inspection, Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let inspection = runtime.block_on(Inspection::of_postgres(url, PinnedPlugin::SECTION))?;
    if inspection.format == 0 {
        return Err(Failure::new("Pier has never used the database that PIER_DATABASE_URL names"));
    }

    let mut command = Command::new("pg_dump");
    // Pier ignores libpq's variables, so they must not lead the dump to another database.
    command.env_clear().envs(secrets.scrub(env).filter(|(name, _)| !name.starts_with("PG")));
    command.envs(Inspection::postgres_variables(url)?).args(OPTIONS).stdin(Stdio::null());
    command.stdout(OpenOptions::new().write(true).create_new(true).mode(0o600).open(file)?);
    let output = command.stderr(Stdio::piped()).output().map_err(|error| {
        Failure::new(format!("cannot run pg_dump: {error}; install a PostgreSQL client at least as new as the server"))
    })?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(Failure::new(format!("pg_dump failed ({}): {}", output.status, said.trim())));
    }
    Ok(inspection)
}
