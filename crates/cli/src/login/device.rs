//! Signing in with a code that is typed on any device (RFC 8628).

use std::time::Duration;

use pier_model::Subscription;
use serde_json::{Value, json};

use crate::failure::say;

const GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";
const XAI_SCOPES: &str = "openid profile email offline_access grok-cli:access api:access";
/// Between two questions, unless the provider says otherwise. It is also what `slow_down` adds.
const USUAL_INTERVAL: Duration = Duration::from_secs(5);
const EXPIRED: &str = "the code has expired";

pub async fn xai(subscription: &Subscription) -> Result<Value, String> {
    let client = ("client_id", Subscription::XAI_CLIENT);
    let asked = subscription.post("/oauth2/device/code", &[client, ("scope", XAI_SCOPES), ("referrer", "pier")]).await;
    let offer = asked?.accepted()?;
    let field = |name: &str| offer[name].as_str().ok_or_else(|| format!("the provider's reply has no {name}"));
    let grant = [client, ("grant_type", GRANT), ("device_code", field("device_code")?)];
    let page = field("verification_uri_complete").or_else(|_| field("verification_uri"))?;
    say(&format!("on any device, open {page} and confirm the code {}", field("user_code")?));

    let poll = async {
        let mut interval = seconds(&offer["interval"]).unwrap_or(USUAL_INTERVAL);
        loop {
            tokio::time::sleep(interval).await;
            // The person is busy signing in, and should not have to start again for a dropped connection.
            let Some(reply) = subscription.redeem(&grant).await.inspect_err(|cause| say(cause)).ok() else { continue };
            match reply.body["error"].as_str() {
                Some("authorization_pending") => {}
                Some("access_denied" | "authorization_denied") => return Err("it was denied".into()),
                Some("expired_token") => return Err(EXPIRED.into()),
                error if error == Some("slow_down") || reply.is_passing_failure() => {
                    interval = seconds(&reply.body["interval"]).unwrap_or(interval.saturating_add(USUAL_INTERVAL));
                }
                _ => return subscription.granted(reply, json!({})),
            }
        }
    };
    tokio::time::timeout(seconds(&offer["expires_in"]).unwrap_or(Duration::MAX), poll).await.map_err(|_| EXPIRED)?
}

fn seconds(value: &Value) -> Option<Duration> {
    Duration::try_from_secs_f64(value.as_f64()?).ok().filter(|duration| !duration.is_zero())
}
