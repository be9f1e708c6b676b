//! From a model to a client: its address, its key, and who vouches for them.

use std::sync::Arc;

use super::provider::Provider;
use super::{Registry, RegistryError, unsupported};
use crate::client::Route;
use crate::wire::{Endpoint, Protocol};
use crate::{Client, Credentials, Fence, Model};

/// How a plugin's own call departs from the agent's.
#[derive(Default)]
pub struct Access {
    /// In place of the provider's.
    pub api_key: Option<String>,
    /// Uses the built-in API even where a plugin has put its own in its place.
    pub built_in: bool,
    /// The caller's, for an address that is not the provider's own.
    pub fence: Option<Arc<dyn Fence>>,
}

impl Registry {
    /// Resolves the model's key and headers, running their commands if they have any.
    pub async fn client(&self, model: Arc<Model>) -> Result<Client, RegistryError> {
        self.client_with(model, Access::default()).await
    }

    /// The model may be one that a plugin made up. Nothing of its provider's goes to an address of anyone else's.
    pub async fn client_with(&self, model: Arc<Model>, access: Access) -> Result<Client, RegistryError> {
        let provider = self.provider(&model.provider);
        let protocol = Protocol::named(&model.api);
        let api = provider.api_for(&model).filter(|_| !(access.built_in && protocol.is_some()));
        if api.is_none() && protocol.is_none() {
            return Err(unsupported(&model));
        }
        let is_own = provider.has_address(&model.id, &model.base_url);
        let credentials = match access.api_key {
            api_key if is_own => self.credentials(&model, api_key).await?,
            None if provider.exists() && !access.built_in => {
                let problem = "its key goes only to its own baseUrl, so a model with another needs an apiKey";
                return Err(RegistryError::invalid(provider.name, problem));
            }
            api_key => Credentials { api_key, ..Credentials::default() },
        };
        credentials.api_key.iter().for_each(|key| self.base.secrets.add(key));

        let route = match (api, protocol) {
            (Some(api), _) => Route::Plugin(api.clone()),
            (None, protocol) => {
                let address = credentials.base_url.as_ref().unwrap_or(&model.base_url);
                let fence = if is_own { provider.fence_at(&model.id, address).cloned() } else { access.fence };
                let address = if is_own { self.address(&model, &credentials)? } else { address.clone() };
                let (protocol, http) = (protocol.ok_or_else(|| unsupported(&model))?, self.base.http.clone());
                let endpoint = Endpoint::new(protocol, model.clone(), &address, &credentials, http, fence);
                let mut endpoint = endpoint.map_err(|problem| RegistryError::invalid(provider.name, problem))?;
                // A plugin that was handed the login's token passes it back as a key, so the token is what tells.
                endpoint.on_chatgpt_plan = provider.name == "openai"
                    && provider.subscription.is_some()
                    && credentials.api_key.as_ref().is_some_and(|key| !key.starts_with("sk-"));
                Route::Wire(Box::new(endpoint))
            }
        };
        Ok(Client::new(model, route, credentials, self.base.secrets.clone()))
    }

    /// The key and the headers of a request to the provider's own address. An OAuth login is renewed if need be.
    pub async fn credentials(&self, model: &Model, api_key: Option<String>) -> Result<Credentials, RegistryError> {
        let provider = self.provider(&model.provider);
        let given = match api_key {
            None => self.ask_plugin(provider).await?,
            api_key => Some(Credentials { api_key, ..Credentials::default() }),
        };
        self.keys(provider).credentials(model, given).await
    }

    /// Where these credentials of the model's provider go, with each `{NAME}` of a configured address filled in.
    pub fn address(&self, model: &Model, credentials: &Credentials) -> Result<String, RegistryError> {
        credentials.base_url.clone().map_or_else(|| self.keys(self.provider(&model.provider)).base_url(model), Ok)
    }

    /// Whether a client of this provider's may be kept. One whose key comes from a plugin or a login serves a single request.
    pub fn has_lasting_key(&self, provider: &str) -> bool {
        !self.provider(provider).authenticates()
    }

    async fn ask_plugin(&self, provider: Provider<'_>) -> Result<Option<Credentials>, RegistryError> {
        let (auth, login) = match (provider.oauth().zip(self.oauth_login(provider.name)), provider.key_resolver()) {
            (Some((auth, login)), _) => (auth, Some(self.valid_login(provider.name, auth, login).await?)),
            (None, Some(auth)) => (auth, self.key_login(provider.name).await?),
            (None, None) => return Ok(None),
        };
        let failed = |error| RegistryError::invalid(provider.name, format!("cannot get the API key: {error}"));
        auth.resolve(login).await.map_err(failed)
    }
}
