//! The state of an OAuth redirect: used once, within ten minutes, by the login that began it.

use std::time::Duration;

use super::{Record, Stored, Team};
use crate::accounts::token;
use crate::{Actor, ErrorKind, Login, ServiceError};

const LASTS: Duration = Duration::from_secs(10 * 60);

pub struct Handshake {
    pub state: String,
    /// For PKCE's method `S256`.
    pub challenge: String,
}

pub struct Returned<T> {
    /// As they are now.
    pub by: Actor,
    pub verifier: String,
    pub value: T,
}

impl Team<'_> {
    pub async fn begin_handshake<T: Stored>(
        self,
        by: &Actor,
        login: &Login,
        value: T,
    ) -> Result<Handshake, ServiceError> {
        let state = token::generate(&by.workspace.id)?;
        let mut record = Record::new(derive("key", login, &state), value).lasting(LASTS);
        self.records(&by.workspace.id).save(&mut record).await?;
        Ok(Handshake { challenge: token::hash(&derive("verifier", login, &state)), state })
    }

    pub async fn finish_handshake<T: Stored>(self, login: &Login, state: &str) -> Result<Returned<T>, ServiceError> {
        let unknown = || {
            let cause = "this sign-in has expired, was used already or was begun in another browser: start it again";
            ServiceError::new(ErrorKind::Invalid, "oauth_state_invalid", cause)
        };
        let (workspace, _) = state.split_once('_').ok_or_else(unknown)?;
        let value = self.records(workspace).take(&derive("key", login, state)).await?.ok_or_else(unknown)?;
        let by = self.0.workspaces.enter(&login.operator, workspace).await?;
        Ok(Returned { by, verifier: derive("verifier", login, state), value })
    }
}

/// Neither the database nor the redirect holds the login's token, so neither gives these away.
fn derive(purpose: &str, login: &Login, state: &str) -> String {
    token::hash(&format!("handshake {purpose} {} {state}", login.token))
}
