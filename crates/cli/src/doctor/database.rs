//! The data folder, the database and the key to its secrets.

use std::path::Path;

use pier_service::{PinnedPlugin, VaultKey};
use pier_store::{Inspection, StoreError};
use rustix::fs::{Access, access, statvfs};

use super::Finding;
use crate::Context;

const LITTLE_ROOM_MIB: u64 = 100;

/// With what the service's database holds: nothing, if it is new or cannot be read.
pub async fn examine(Context { env, paths, .. }: &Context) -> (Vec<Finding>, Inspection) {
    let mut findings = Vec::from_iter(folder(&paths.data));
    // `pier run` uses this one, whichever the service does.
    let sqlite = Inspection::of_sqlite(&paths.data, PinnedPlugin::SECTION).map(Option::unwrap_or_default);
    findings.push(judge(&format!("SQLite in {}", paths.data.display()), &sqlite));
    let mut of_service = sqlite;
    if let Some(url) = env.get("PIER_DATABASE_URL") {
        of_service = Inspection::of_postgres(url, PinnedPlugin::SECTION).await;
        findings.push(judge("PostgreSQL", &of_service));
    }
    let Ok(database) = of_service else { return (findings, Inspection::default()) };
    findings.extend(match VaultKey::find(env, &paths.data, &database) {
        Ok(VaultKey::NotMade) => None,
        Ok(VaultKey::Variable) => Some(Finding::ok("PIER_SECRET_KEY fits the workspaces' secrets")),
        Ok(VaultKey::File) => Some(Finding::ok("secret.key fits the workspaces' secrets")),
        Err(error) => Some(Finding::failure(error, "set PIER_SECRET_KEY as the service has it, or restore secret.key")),
    });
    (findings, database)
}

/// Only what is wrong.
fn folder(data: &Path) -> Option<Finding> {
    let (nearest, name) = (data.ancestors().find(|folder| folder.exists())?, data.display());
    if !nearest.is_dir() || access(nearest, Access::WRITE_OK | Access::EXEC_OK).is_err() {
        let found = format!("{} is not a folder that this user can write to", nearest.display());
        return Some(Finding::failure(found, "run Pier as its owner, or point PI_DATA_DIR at another folder"));
    }
    let disk = statvfs(nearest).ok().filter(|disk| disk.f_blocks > 0)?;
    let (room, fix) = (disk.f_bavail.saturating_mul(disk.f_frsize) >> 20, "free some space, or move PI_DATA_DIR");
    match room {
        0 => Some(Finding::failure(format!("the disk of {name} is full"), fix)),
        1..LITTLE_ROOM_MIB => Some(Finding::warning(format!("the disk of {name} has {room} MiB left"), fix)),
        _ => None,
    }
}

fn judge(name: &str, database: &Result<Inspection, StoreError>) -> Finding {
    let fix = |error: &StoreError| match error {
        StoreError::TooNew { .. } => "upgrade Pier, or restore a backup from before the newer one ran",
        StoreError::Unusable { .. } | StoreError::DiskFull(_) => "check the file's owner and disk, or restore a backup",
        _ => "check PIER_DATABASE_URL, and that the server is running and admits this user from here",
    };
    match database {
        Err(error) => Finding::failure(format!("{name}: {error}"), fix(error)),
        Ok(Inspection { is_read_only: true, .. }) => Finding::failure(
            format!("{name} does not let this user make tables"),
            "name the primary server, and make the user the database's owner: ALTER DATABASE … OWNER TO …",
        ),
        Ok(Inspection { format: 0, .. }) => Finding::ok(format!("{name} will be set up on first use")),
        Ok(Inspection { format, .. }) if *format < Inspection::NEWEST_FORMAT => Finding::warning(
            format!("{name} has format {format}, and the next start migrates it to {}", Inspection::NEWEST_FORMAT),
            "run `pier backup` first: an older Pier cannot read it afterwards",
        ),
        Ok(Inspection { format, .. }) => Finding::ok(format!("{name} is readable, in format {format}")),
    }
}
