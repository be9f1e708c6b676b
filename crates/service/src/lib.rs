//! What a deployment does, whichever way it is reached: accounts, workspaces and the worker.

mod accounts;
mod error;
mod workspaces;

use std::ops::Deref;
use std::sync::Arc;

use pier_config::{Env, Paths, PiSettings, Secrets};
use pier_core::{Engine, Policy};
use pier_model::Registry;
use pier_store::Store;

pub use accounts::{Accounts, Login, Operator};
pub use error::{ErrorKind, ServiceError};
pub use workspaces::*;

pub struct Config {
    pub env: Arc<Env>,
    pub paths: Paths,
    pub secrets: Secrets,
    pub store: Store,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Service(Arc<Parts>);

pub struct Parts {
    pub config: Config,
    pub accounts: Accounts,
    pub workspaces: Workspaces,
}

impl Service {
    pub async fn open(config: Config) -> Result<Self, ServiceError> {
        let Config { env, paths, secrets, store } = &config;
        let settings = PiSettings::load(paths)?;
        let (models, policy) = (Registry::load(paths, env.clone(), secrets.clone())?, Policy::new(env, &settings)?);
        let engine = Engine { store: store.clone(), models, secrets: secrets.clone(), policy, settings: settings.all };
        let workspaces = Workspaces::open(engine, env.clone(), paths.clone()).await?;
        Ok(Self(Arc::new(Parts { accounts: Accounts::new(store.clone()), workspaces, config })))
    }
}

impl Deref for Service {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}
