//! Keys and logins: those that a guest asks for, and those that its providers supply.

use std::sync::Arc;

use async_trait::async_trait;
use pier_model::{Authenticator, Credentials};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::grants::{self, WITHHELD_KEY};
use super::provider::GuestProvider;
use crate::guest::{Request, Response};
use crate::thread::ThreadState;

pub fn respond(state: &Arc<ThreadState>, request: &Request) -> Result<Option<Response>, String> {
    let registry = || state.control().map(|control| control.registry());
    let is_granted = state.trust.may_use_providers();
    let response = match request.method {
        "credentials" => {
            let registry = registry()?;
            let model = registry.described(&request.parse()?).map_err(|error| error.to_string())?;
            Response::later(async move {
                let status = registry.status(&model.provider);
                match status.filter(|status| status.configured) {
                    None => Ok(None),
                    Some(_) if is_granted => {
                        registry.credentials(&model, None).await.map(Some).map_err(|error| error.to_string())
                    }
                    Some(_) => Ok(Some(Credentials { api_key: Some(WITHHELD_KEY.into()), ..Credentials::default() })),
                }
            })
        }
        "environmentKey" => {
            let registry = registry()?;
            let key = registry.key_from_environment(&request.parse::<String>()?);
            Response::now(key.map(|key| if is_granted { key } else { WITHHELD_KEY }))
        }
        "storedState" => {
            grants::require_providers(state, "Reading a login")?;
            let (provider, control) = (request.parse::<String>()?, state.host.control());
            Response::later(async move {
                let Some(registry) = control.map(|control| control.registry()) else { return Ok((None, None)) };
                let stored = async { Ok((registry.login(&provider).await?, registry.stored_models(&provider).await?)) };
                stored.await.map_err(|error: pier_model::RegistryError| error.to_string())
            })
        }
        "storeModels" => {
            // Pi reads that file too, and would send keys to whatever address it holds.
            if state.trust.is_confined() {
                return Response::now(false).map(Some);
            }
            let (registry, (provider, entry)) = (registry()?, request.parse::<(String, Option<Value>)>()?);
            Response::later(async move {
                registry.store_models(&provider, entry).await.map(|()| true).map_err(|error| error.to_string())
            })
        }
        _ => return Ok(None),
    };
    response.map(Some)
}

impl GuestProvider {
    async fn ask<T: DeserializeOwned>(&self, method: &str, login: impl Serialize) -> Result<T, String> {
        let answer = async {
            let seat = self.thread.seat_for_models().await?;
            self.thread.finish(&seat, seat.request(method, (&self.name, login))?).await
        };
        answer.await.map_err(|error| self.thread.describe(&self.subject, &error))
    }
}

#[async_trait]
impl Authenticator for GuestProvider {
    async fn log_in(&self) -> Result<Value, String> {
        self.ask("logIn", ()).await
    }

    async fn refresh(&self, login: Value) -> Result<Value, String> {
        self.ask("refreshLogin", login).await
    }

    async fn resolve(&self, login: Option<Value>) -> Result<Option<Credentials>, String> {
        self.ask("resolveAuth", login).await
    }
}
