use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use pier_config::{Env, read_text};
use pier_model::{LoginStore, ProviderRegistration, Registry};
use pier_owner::OwnerSetup;
use serde_json::{Value, json};

use crate::Error;

/// The variables in which providers look for their keys end in one of these.
const KEY_ENDINGS: [&str; 2] = ["_API_KEY", "_TOKEN"];

/// Where an agent finds the providers' keys.
///
/// Pi's `models.json` and `settings.json` are read in every case. An extension's provider may bring its own key.
/// A variable such as `OPENAI_BASE_URL` moves its provider if the key is from the environment too.
///
/// ```
/// use pier_agent::{Agent, Credentials};
///
/// let keys = Credentials::ApiKeys([("openai".into(), "sk-of-one-customer".into())].into());
/// let agent = Agent::builder("openai/gpt-5.1").credentials(keys).build()?;
/// # Ok::<(), pier_agent::Error>(())
/// ```
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum Credentials {
    /// As `pier run`: Pi's `auth.json`, then variables such as `ANTHROPIC_API_KEY`. Each run sees the file as it is.
    #[default]
    Local,
    /// As `Local`, with this folder in place of `~/.pi/agent`.
    AgentDir(PathBuf),
    /// The variables without `auth.json`.
    Environment,
    /// These keys, by provider. The environment's keys are not used.
    ApiKeys(BTreeMap<String, String>),
    /// Logins that several processes share. Each run reads them, and an OAuth login is renewed under their lock.
    /// The environment's keys are not used.
    Shared(Arc<dyn LoginStore>),
}

impl fmt::Debug for Credentials {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local => formatter.write_str("Local"),
            Self::AgentDir(folder) => formatter.debug_tuple("AgentDir").field(folder).finish(),
            Self::Environment => formatter.write_str("Environment"),
            Self::ApiKeys(keys) => formatter.debug_tuple("ApiKeys").field(&keys.keys()).finish(),
            Self::Shared(_) => formatter.write_str("Shared(..)"),
        }
    }
}

/// An agent's registry, which is read again when its logins have changed.
pub(crate) struct Models {
    source: Source,
    current: Mutex<(Logins, Registry)>,
}

struct Source {
    owner: OwnerSetup,
    credentials: Credentials,
    providers: Vec<ProviderRegistration>,
}

#[derive(Clone, PartialEq)]
enum Logins {
    /// The text of `auth.json`.
    File(Option<String>),
    Given(serde_json::Map<String, Value>),
}

impl Models {
    pub fn load(owner: &OwnerSetup, credentials: Credentials, given: Vec<(String, Value)>) -> Result<Self, Error> {
        let providers = given.into_iter().map(registration).collect();
        let source = Source { owner: owner.clone(), credentials, providers };
        let logins = source.logins_at_hand()?;
        let registry = source.registry(&logins)?;
        Ok(Self { source, current: Mutex::new((logins, registry)) })
    }

    pub fn registry(&self) -> Registry {
        self.current.lock().1.clone()
    }

    /// Brings the registry up to date with the shared store or with `auth.json`.
    pub async fn refresh(&self) -> Result<(), Error> {
        let logins = match &self.source.credentials {
            Credentials::Shared(store) => {
                Logins::Given(store.lock().await.map_err(Error::credentials)?.entries().clone())
            }
            Credentials::Environment | Credentials::ApiKeys(_) => return Ok(()),
            Credentials::Local | Credentials::AgentDir(_) => self.source.logins_at_hand()?,
        };
        let mut current = self.current.lock();
        if current.0 != logins {
            current.1 = self.source.registry(&logins)?;
            current.0 = logins;
        }
        Ok(())
    }

    /// Refuses to guess whether a key from Pi's files is meant for the model's address or for the environment's.
    pub fn check_address(&self, model: &str) -> Result<(), Error> {
        let (Source { owner, credentials, providers }, registry) = (&self.source, self.registry().assuming(model));
        let Ok(model) = registry.find(model) else { return Ok(()) };
        let (provider, variable) = (&model.provider, address_variable(&model.provider));
        let Some(address) = owner.env.get(&variable) else { return Ok(()) };
        let is_settled = matches!(credentials, Credentials::ApiKeys(_) | Credentials::Shared(_))
            || !Registry::built_in_providers().contains(&provider.as_str())
            || address.trim_end_matches('/') == model.base_url.trim_end_matches('/')
            || providers.iter().any(|given| given.name == *provider && given.config["baseUrl"].is_string())
            || registry.status(provider).is_none_or(|status| status.uses_oauth || status.source.is_none());
        if is_settled {
            return Ok(());
        }
        Err(Error::credentials(format!(
            "{variable} is set, but the key for {provider} is not the environment's and may be meant for \
             another address: unset the variable, or make it the provider's baseUrl in models.json"
        )))
    }

    /// The text of `auth.json`, where that is the source of the logins.
    pub fn auth_file(&self) -> Option<String> {
        match self.source.logins_at_hand() {
            Ok(Logins::File(text)) => text,
            _ => None,
        }
    }
}

impl Source {
    fn logins_at_hand(&self) -> Result<Logins, Error> {
        let login = |(provider, key): (&String, &String)| match key.trim() {
            "" => Err(Error::credentials(format!("the key for {provider} is blank"))),
            key => Ok((provider.clone(), json!({ "type": "api_key", "key": key }))),
        };
        match &self.credentials {
            Credentials::Local | Credentials::AgentDir(_) => {
                read_text(&self.owner.paths.auth_file).map(Logins::File).map_err(Error::credentials)
            }
            Credentials::ApiKeys(keys) => keys.iter().map(login).collect::<Result<_, _>>().map(Logins::Given),
            Credentials::Environment | Credentials::Shared(_) => Ok(Logins::Given(serde_json::Map::new())),
        }
    }

    fn registry(&self, logins: &Logins) -> Result<Registry, Error> {
        let OwnerSetup { env, paths, secrets, .. } = &self.owner;
        let is_no_key = |(name, _): &(&str, &str)| !KEY_ENDINGS.iter().any(|ending| name.ends_with(ending));
        let without_keys = || Arc::new(env.iter().filter(is_no_key).collect::<Env>());
        let (env, store) = match &self.credentials {
            Credentials::ApiKeys(_) => (without_keys(), None),
            Credentials::Shared(store) => (without_keys(), Some(store.clone())),
            _ => (env.clone(), None),
        };
        let given = if let Logins::Given(given) = logins { Some(given.clone()) } else { None };
        let registry = Registry::load_with(paths, env, secrets.clone(), given, store).map_err(Error::credentials)?;
        let unmoved = registry.with_providers(self.providers.clone()).map_err(Error::invalid)?;
        let moved = Registry::built_in_providers().into_iter().filter_map(|name| self.moved(&unmoved, name));
        registry.with_providers(moved.chain(self.providers.iter().cloned()).collect()).map_err(Error::invalid)
    }

    /// The environment's address goes with the environment's key, and takes no other key along.
    fn moved(&self, registry: &Registry, provider: &str) -> Option<ProviderRegistration> {
        let address = self.owner.env.get(&address_variable(provider))?;
        let applies = match registry.status(provider)?.source {
            Some(_) => registry.has_ambient_key(provider),
            None => matches!(self.credentials, Credentials::Environment),
        };
        applies.then(|| registration((provider.to_owned(), json!({ "baseUrl": address }))))
    }
}

fn address_variable(provider: &str) -> String {
    format!("{}_BASE_URL", provider.to_ascii_uppercase().replace('-', "_"))
}

fn registration((name, config): (String, Value)) -> ProviderRegistration {
    ProviderRegistration { name, config, ..ProviderRegistration::default() }
}
