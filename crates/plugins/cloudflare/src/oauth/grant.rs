//! The stored tokens. A refresh token works once, so the right to send it is won on disk first.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use pier_service::team::SecretChanges;
use pier_service::{Service, Workspace};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::client::{Client, Tokens};
use crate::api::Failure;
use crate::fault::{Fault, RECONNECT_REQUIRED, REFRESH_PENDING};
use crate::session::{Session, not_configured};
use crate::settings::{CloudflareSettings, sealed};

const GRANT: &str = "grant";
const ACCESS_TOKEN: &str = "access_token";
const REFRESH_TOKEN: &str = "refresh_token";
pub const ERASED: [(&str, Option<&str>); 3] = [(GRANT, None), (ACCESS_TOKEN, None), (REFRESH_TOKEN, None)];

/// How long before its expiry a token is renewed.
const MARGIN: SignedDuration = SignedDuration::from_secs(60);
/// After this long, whoever holds a reservation is taken for dead.
const RESERVATION: SignedDuration = SignedDuration::from_secs(30);
/// How long the holder is waited for, since its request may take 15 seconds.
const PATIENCE: SignedDuration = SignedDuration::from_secs(17);
const PAUSE: Duration = Duration::from_millis(100);

/// The state of the tokens. It is sealed beside them, so that all three change in one compare-and-swap.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    LiveUntil(Timestamp),
    ReservedAt(Timestamp),
    LapsedAt(Timestamp),
}

impl Grant {
    pub fn of(workspace: &Workspace) -> Option<Self> {
        serde_json::from_str(sealed(workspace, GRANT)?).ok()
    }

    pub fn needs_reconnect(self) -> bool {
        match self {
            Self::LiveUntil(_) => false,
            Self::ReservedAt(time) => Timestamp::now().duration_since(time) > RESERVATION,
            Self::LapsedAt(_) => true,
        }
    }

    pub(super) fn text(self) -> String {
        json!(self).to_string()
    }

    /// False if it is no longer the workspace's.
    async fn swap(self, service: &Service, workspace: &str, changes: SecretChanges<'_>) -> Result<bool, Fault> {
        Ok(service.team().renew::<CloudflareSettings>(workspace, (GRANT, &self.text()), changes).await?)
    }

    async fn pass_to(self, next: Self, service: &Service, workspace: &str) -> Result<bool, Fault> {
        self.swap(service, workspace, &[(GRANT, Some(&next.text()))]).await
    }
}

impl Tokens {
    /// `grant` is the text of their `Grant::LiveUntil`.
    pub(super) fn secrets<'a>(&'a self, grant: &'a str) -> [(&'static str, Option<&'a str>); 3] {
        [(GRANT, Some(grant)), (ACCESS_TOKEN, Some(&self.access)), (REFRESH_TOKEN, self.refresh.as_deref())]
    }
}

pub async fn access_token(session: &Session) -> Result<String, Fault> {
    let (deadline, mut has_waited) = (Instant::now() + PATIENCE.unsigned_abs(), false);
    loop {
        let workspace = session.current_workspace().await?;
        let token = |name| sealed(&workspace, name).map(str::to_owned).ok_or_else(reconnect_required);
        // A token that was renewed just now is as good as they get.
        let margin = if has_waited { SignedDuration::ZERO } else { MARGIN };
        match Grant::of(&workspace).ok_or_else(not_configured)? {
            grant if grant.needs_reconnect() => return Err(reconnect_required()),
            Grant::LiveUntil(expiry) if expiry.duration_since(Timestamp::now()) > margin => return token(ACCESS_TOKEN),
            due @ Grant::LiveUntil(_) => {
                let renewal = renew(
                    session.service.clone(),
                    workspace.id.clone(),
                    Client::of(session)?,
                    due,
                    token(REFRESH_TOKEN)?,
                );
                // A run that stops must not drop the only copy of the new refresh token.
                if let Some(token) = tokio::spawn(renewal).await.map_err(|_| reconnect_required())?? {
                    return Ok(token);
                }
            }
            Grant::ReservedAt(time) if Timestamp::now().duration_since(time) > PATIENCE => {
                return Err(refresh_pending());
            }
            _ => {}
        }
        if Instant::now() > deadline {
            return Err(refresh_pending());
        }
        has_waited = true;
        sleep(PAUSE).await;
    }
}

/// `None` if another caller won the reservation.
async fn renew(
    service: Service,
    workspace: String,
    client: Client,
    due: Grant,
    refresh: String,
) -> Result<Option<String>, Fault> {
    let reserved = Grant::ReservedAt(Timestamp::now());
    if !due.pass_to(reserved, &service, &workspace).await? {
        return Ok(None);
    }
    let answer = client.tokens(&[("grant_type", "refresh_token"), ("refresh_token", &refresh)]).await;
    match answer {
        Ok(mut tokens) => {
            // RFC 6749, section 6: without a new refresh token, the old one stays good.
            tokens.refresh.get_or_insert(refresh);
            let live = Grant::LiveUntil(tokens.expires_at).text();
            if reserved.swap(&service, &workspace, &tokens.secrets(&live)).await? {
                return Ok(Some(tokens.access));
            }
            // The operator disconnected meanwhile, and could not know of these.
            client.revoke(&tokens.access, tokens.refresh.as_deref()).await;
            Ok(None)
        }
        Err(Failure::Refused(unsent)) => {
            reserved.pass_to(due, &service, &workspace).await?;
            Err(unsent)
        }
        Err(Failure::Unknown(fault)) => {
            tracing::warn!(code = RECONNECT_REQUIRED, workspace = %workspace, cause = %fault.message);
            reserved.pass_to(Grant::LapsedAt(Timestamp::now()), &service, &workspace).await?;
            Err(reconnect_required())
        }
    }
}

/// Tokens that are out of use, and still to be revoked.
pub struct Retired {
    client: Client,
    access: String,
    refresh: String,
    /// False if a renewal may have issued others.
    are_latest: bool,
}

/// Stops renewals, so that the tokens that are revoked are the last.
pub async fn retire(session: &Session) -> Result<Option<Retired>, Fault> {
    loop {
        let workspace = session.current_workspace().await?;
        let tokens = sealed(&workspace, ACCESS_TOKEN).zip(sealed(&workspace, REFRESH_TOKEN));
        let Some((grant, (access, refresh))) = Grant::of(&workspace).zip(tokens) else { return Ok(None) };
        if grant.pass_to(Grant::LapsedAt(Timestamp::now()), &session.service, &workspace.id).await? {
            let (client, are_latest) = (Client::of(session)?, matches!(grant, Grant::LiveUntil(_)));
            return Ok(Some(Retired { client, access: access.into(), refresh: refresh.into(), are_latest }));
        }
    }
}

impl Retired {
    /// Whether Cloudflare confirmed that no token of the grant is left.
    pub async fn revoke(self) -> bool {
        self.client.revoke(&self.access, Some(&self.refresh)).await && self.are_latest
    }
}

fn refresh_pending() -> Fault {
    Fault::new(REFRESH_PENDING, "the token is being renewed: try again in a moment")
}

fn reconnect_required() -> Fault {
    Fault::new(RECONNECT_REQUIRED, "the token could not be renewed: the operator must reconnect Cloudflare")
}
