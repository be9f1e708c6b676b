//! Signing in with a browser: an authorization code with PKCE (RFC 7636).

use std::os::unix::fs::DirBuilderExt;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use pier_config::{Paths, read_text};
use pier_model::Subscription;
use pier_service::token;
use serde_json::{Value, json};

use super::redirect::Redirect;

/// OpenAI redirects to no other.
const OPENAI_PORT: u16 = 1455;

pub async fn openai(subscription: &Subscription, paths: &Paths) -> Result<Value, String> {
    let (verifier, state, nonce) = (random_text()?, random_text()?, random_text()?);
    let redirect = Redirect::listen(OPENAI_PORT, "/auth/callback", Some(&state)).await?;
    let back = redirect.url.to_string();
    let (returning, resource) = (("redirect_uri", back.as_str()), ("resource", Subscription::OPENAI_RESOURCE));
    let scopes = format!("openid profile email offline_access resource.invoke {}", Subscription::OPENAI_PLAN_SCOPE);
    let mut page = subscription.url("/api/accounts/authorize")?;
    page.query_pairs_mut().extend_pairs([
        ("client_id", "dynamic_agent_client"),
        ("agent_name_hint", "Pier"),
        ("ext_agent_host_id", &host_id(paths)?),
        ("response_type", "code"),
        returning,
        resource,
        ("scope", &scopes),
        ("state", &state),
        ("nonce", &nonce),
        ("code_challenge", &token::hash(&verifier)),
        ("code_challenge_method", "S256"),
    ]);

    let answer = redirect.after_visit(&page).await?;
    let client = answer.get("client_id").ok_or("the provider's answer has no client_id")?;
    let grant = [
        ("grant_type", "authorization_code"),
        ("client_id", client),
        ("code", &answer["code"]),
        ("code_verifier", &verifier),
        returning,
        resource,
    ];
    subscription.granted(subscription.redeem(&grant).await?, json!({ "clientId": client }))
}

pub async fn openrouter(subscription: &Subscription) -> Result<Value, String> {
    // It has no `state`, so the path is the secret.
    let redirect = Redirect::listen(0, &format!("/callback/{}", random_text()?), None).await?;
    let (verifier, method) = (random_text()?, ("code_challenge_method", "S256"));
    let mut page = subscription.url("/auth")?;
    page.query_pairs_mut().extend_pairs([
        ("callback_url", redirect.url.as_str()),
        ("code_challenge", &token::hash(&verifier)),
        method,
    ]);

    let answer = redirect.after_visit(&page).await?;
    let reply = subscription.redeem(&[("code", &answer["code"]), ("code_verifier", &verifier), method]).await?;
    subscription.granted(reply, json!({}))
}

/// What OpenAI knows this installation by.
fn host_id(paths: &Paths) -> Result<String, String> {
    let file = paths.data.join("host-id");
    if let Some(id) = read_text(&file).map_err(|error| error.to_string())?.filter(|id| !id.trim().is_empty()) {
        return Ok(id.trim().into());
    }
    let id = uuid::Builder::from_random_bytes(random()?).into_uuid().urn().to_string();
    let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&paths.data);
    made.and_then(|()| std::fs::write(&file, &id)).map_err(|error| format!("{}: {error}", file.display()))?;
    Ok(id)
}

fn random_text() -> Result<String, String> {
    random::<32>().map(|bytes| BASE64_URL_SAFE_NO_PAD.encode(bytes))
}

fn random<const N: usize>() -> Result<[u8; N], String> {
    token::random().map_err(|_| "the system gives no random numbers".into())
}
