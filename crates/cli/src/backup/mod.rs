//! `pier backup`

mod files;
mod postgres;
mod staging;

use std::io::Write;
use std::path::{Path, PathBuf};

use pier_service::{PinnedPlugin, VaultKey};
use pier_store::Inspection;

use crate::failure::{Failure, printable, say};
use crate::{Context, channels};
use staging::Staging;

/// The exit status for a backup that was made, and lacks something that a restore needs.
const INCOMPLETE: u8 = 3;

#[derive(clap::Args)]
pub struct Arguments {
    /// A new folder for the backup
    folder: PathBuf,
}

/// What there is to tell of a backup.
struct Contents {
    database: &'static str,
    key: Option<VaultKey>,
    plugins: usize,
    gaps: Vec<String>,
}

pub fn main(context: &Context, Arguments { folder }: &Arguments) -> Result<(), Failure> {
    let staging = Staging::new(folder, &context.paths.data)?;
    let Contents { database, key, plugins, gaps } = fill(context, staging.path())?;
    staging.publish()?;

    let mut told = format!("Backed up to {}: the {database} database and the data folder", folder.display());
    if plugins > 0 {
        told += &format!(", with the code of {plugins} registered plugin{}", if plugins == 1 { "" } else { "s" });
    }
    told += match key {
        Some(VaultKey::File) => ".\nIt holds secret.key, which opens the workspaces' secrets: keep it private.\n",
        Some(VaultKey::Variable) => ".\nIt does not hold PIER_SECRET_KEY, which a restore needs: keep that too.\n",
        _ => ".\n",
    };
    // The backup stands whether or not anybody reads this.
    std::io::stdout().write_all(printable(&told).as_bytes()).ok();
    gaps.iter().for_each(|gap| say(&context.secrets.redact(gap)));
    if gaps.is_empty() {
        Ok(())
    } else {
        Err(Failure { status: INCOMPLETE, ..Failure::new("the backup is incomplete") })
    }
}

/// The database comes first, so every file that it knows of is there to be copied.
fn fill(context: &Context, backup: &Path) -> Result<Contents, Failure> {
    let Context { env, paths, .. } = context;
    let data = backup.join("data");
    std::os::unix::fs::DirBuilderExt::mode(&mut std::fs::DirBuilder::new(), 0o700).create(&data)?;
    if paths.data.join(Inspection::SQLITE_FILE).try_exists()? {
        Inspection::copy_sqlite(&paths.data, &data)?;
    }
    let sqlite = Inspection::of_sqlite(&data, PinnedPlugin::SECTION)?;
    let (database, inspection) = match (env.get("PIER_DATABASE_URL"), sqlite) {
        (Some(url), _) => ("PostgreSQL", postgres::dump(context, url, &backup.join("postgres.dump"))?),
        (None, Some(sqlite)) => ("SQLite", sqlite),
        (None, None) => {
            let advice = "give this command the service's variables, as with --env-file";
            return Err(Failure::new(format!("there is no database in {}: {advice}", paths.data.display())));
        }
    };

    let mut gaps = files::copy_data(&paths.data, &data)?;
    let key = VaultKey::find(env, &data, &inspection);
    gaps.extend(key.as_ref().err().map(|error| format!("the workspaces' secrets could not be read from it: {error}")));
    let plugins = PinnedPlugin::all(context, &channels::tools(), &inspection).unwrap_or_else(|error| {
        gaps.push(format!("it has no plugin's code: {error}"));
        Vec::new()
    });
    for plugin in &plugins {
        let PinnedPlugin { workspace, entry, .. } = plugin;
        let defect = plugin.export(context, &backup.join("code"));
        let defect = defect.map_err(|error| Failure::new(format!("cannot copy the plugin {}: {error}", entry.id)))?;
        // One that is turned off is pinned afresh when it is turned on.
        let defect = defect.filter(|_| entry.enabled);
        gaps.extend(defect.map(|defect| format!("the plugin {} in workspace {workspace}: {defect}", entry.id)));
    }
    Ok(Contents { database, key: key.ok(), plugins: plugins.len(), gaps })
}
