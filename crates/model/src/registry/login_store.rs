//! Where renewed logins are kept: `auth.json`, or a store that a program supplies.

use async_trait::async_trait;
use serde_json::{Map, Value};

use super::shared_file::Locked;

/// Logins that several processes share. A refresh token may work only once, so they renew in turn.
#[async_trait]
pub trait LoginStore: Send + Sync {
    /// Waits until nobody else holds the logins, and reads them. An error says why that failed.
    async fn lock(&self) -> Result<Box<dyn LockedLogins>, String>;
}

/// The logins of a [`LoginStore`], which nobody else changes until this is saved or dropped.
#[async_trait]
pub trait LockedLogins: Send {
    /// By provider, each in the form that Pi's `auth.json` has.
    fn entries(&mut self) -> &mut Map<String, Value>;

    /// Stores the entries and lets go of the lock.
    async fn save(self: Box<Self>) -> Result<(), String>;
}

#[async_trait]
impl LockedLogins for Locked {
    fn entries(&mut self) -> &mut Map<String, Value> {
        &mut self.entries
    }

    async fn save(self: Box<Self>) -> Result<(), String> {
        let saved = tokio::task::spawn_blocking(move || Locked::save(*self)).await;
        saved.map_err(|error| error.to_string())?.map_err(|error| error.to_string())
    }
}
