//! One use of a workspace's connection, under the settings that it began with.

use std::sync::Arc;

use pier_service::team::Caller;
use pier_service::{Revised, Service, Workspace};

use crate::api::{Api, Http};
use crate::fault::{Fault, NOT_CONFIGURED, PRIVATE_REQUEST_REQUIRED, SETTINGS_CHANGED, ZONE_DENIED};
use crate::names::Id;
use crate::oauth;
use crate::settings::{API_TOKEN, AuthMethod, CloudflareSettings, sealed};

pub struct Session {
    pub http: Arc<Http>,
    pub service: Service,
    pub workspace: Arc<Workspace>,
    pub settings: CloudflareSettings,
    pub revision: i64,
}

impl Session {
    /// For the operator, who may use it while it is turned off.
    pub fn of(http: &Arc<Http>, service: &Service, workspace: &Arc<Workspace>) -> Result<Self, Fault> {
        let Revised { revision, value: settings } = workspace.settings::<CloudflareSettings>()?;
        Ok(Self { http: http.clone(), service: service.clone(), workspace: workspace.clone(), settings, revision })
    }

    pub fn of_caller(http: &Arc<Http>, caller: &Caller) -> Result<Self, Fault> {
        if !caller.is_private || !caller.is_interactive {
            return Err(Fault::new(PRIVATE_REQUEST_REQUIRED, "the person must ask for it in a private conversation"));
        }
        let session = Self::of(http, &caller.service, &caller.actor.workspace)?;
        if session.settings.enabled { Ok(session) } else { Err(not_configured()) }
    }

    pub fn check_grant(&self, zone: &Id) -> Result<(), Fault> {
        let refusal = || Fault::new(ZONE_DENIED, "the workspace has not been granted this zone");
        self.settings.zone_ids.contains(zone).then_some(()).ok_or_else(refusal)
    }

    /// The workspace as it is now, unless these settings are no longer its own.
    pub async fn current_workspace(&self) -> Result<Arc<Workspace>, Fault> {
        let workspace = self.service.workspaces.snapshot(&self.workspace.id).await?;
        if workspace.settings::<CloudflareSettings>()?.revision != self.revision {
            return Err(Fault::new(SETTINGS_CHANGED, "Cloudflare's settings have changed meanwhile"));
        }
        Ok(workspace)
    }

    /// Renews the token first if that is due.
    pub async fn api(&self) -> Result<Api<'_>, Fault> {
        let token = match self.settings.auth_method {
            AuthMethod::ApiToken => sealed(&self.workspace, API_TOKEN).ok_or_else(not_configured)?.to_owned(),
            AuthMethod::Oauth => oauth::access_token(self).await?,
        };
        self.api_with(token)
    }

    pub fn api_with(&self, token: String) -> Result<Api<'_>, Fault> {
        Ok(Api { http: &self.http, url: &self.settings.api_url, account: self.settings.account()?, token })
    }
}

pub fn not_configured() -> Fault {
    Fault::new(NOT_CONFIGURED, "Cloudflare is not connected")
}
