//! A look at a database, or a copy of it, that creates, migrates and writes nothing.

use std::collections::BTreeMap;
use std::path::Path;

use crate::StoreError;
use crate::database::{postgres, sqlite};
use crate::schema::MIGRATIONS;

/// The first format that has accounts and settings.
const WITH_SETTINGS: i64 = 2;

crate::statements! {
    DEPLOYMENT = "SELECT name, value FROM deployment";
    SECTIONS = "SELECT workspace_id, body FROM settings WHERE section = $1";
    TEAM_SECTIONS = "SELECT section || ' ' || workspace_id, body FROM settings WHERE section LIKE 'team.%'";
}

/// What a database holds at present. One that a newer Pier has migrated is an error.
#[derive(Default)]
pub struct Inspection {
    /// How many migrations it has had: none, if Pier has never used it.
    pub format: i64,
    /// PostgreSQL would not let this user make or change tables.
    pub is_read_only: bool,
    /// The deployment's own settings, by name.
    pub deployment: BTreeMap<String, String>,
    /// The section of the settings that was asked for, by workspace.
    pub sections: BTreeMap<String, String>,
    /// Those of the built-ins for teams, by the section's name, a space and the workspace.
    pub team_sections: BTreeMap<String, String>,
}

impl Inspection {
    /// The format that this version migrates to.
    pub const NEWEST_FORMAT: i64 = MIGRATIONS.len() as i64;
    /// In the data folder. SQLite's other files have longer names that start with it.
    pub const SQLITE_FILE: &str = sqlite::FILE_NAME;

    /// `None` if the folder has no database. It reads every page, and blocks while it does.
    pub fn of_sqlite(folder: &Path, section: &str) -> Result<Option<Self>, StoreError> {
        sqlite::inspect(folder, section)
    }

    /// Needs a Tokio runtime.
    pub async fn of_postgres(url: &str, section: &str) -> Result<Self, StoreError> {
        postgres::inspect(url, section).await
    }

    /// Copies the database of one folder into another as it was at one moment, and holds up no writer. It blocks.
    pub fn copy_sqlite(from: &Path, to: &Path) -> Result<(), StoreError> {
        sqlite::copy(from, to)
    }

    /// The variables with which PostgreSQL's own programs reach this database as Pier does. One may be the password.
    pub fn postgres_variables(url: &str) -> Result<Vec<(&'static str, String)>, StoreError> {
        postgres::variables(url)
    }

    pub fn has_operator(&self) -> bool {
        self.deployment.contains_key(crate::accounts::FIRST_OPERATOR)
    }

    pub(crate) fn at_format(format: i64, place: impl ToString) -> Result<Self, StoreError> {
        if format > Self::NEWEST_FORMAT {
            return Err(StoreError::TooNew { place: place.to_string(), found: format, known: Self::NEWEST_FORMAT });
        }
        Ok(Self { format, ..Self::default() })
    }

    pub(crate) fn has_settings(&self) -> bool {
        self.format >= WITH_SETTINGS
    }
}
