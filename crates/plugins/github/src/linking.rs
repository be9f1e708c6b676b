//! How a member proves that a GitHub account is theirs: they sign in to GitHub, and bring a code back to the chat.
//!
//! The URL alone links nothing, so neither one that leaks nor one that is passed to someone else does harm.

use std::time::Duration;

use pier_service::team::{Caller, Record, Stored};
use pier_service::{ErrorKind, Service, ServiceError, token};
use serde::{Deserialize, Serialize};

use crate::{Account, Connection, Github, accounts};

const LASTS: Duration = Duration::from_secs(10 * 60);
/// Thirty-two characters, of which no two look alike.
const ALPHABET: &[u8; 32] = b"ABCDEFGHJKLMNPQRSTUVWXYZ23456789";

/// By the hash of its state.
#[derive(Serialize, Deserialize)]
struct SignIn {
    member: String,
    verifier: String,
}

/// By member. It waits for them to send its code.
#[derive(Serialize, Deserialize)]
struct Claim {
    account: Account,
    code_hash: String,
    revision: i64,
}

impl Stored for SignIn {
    const KIND: &'static str = "github.sign-in";
}

impl Stored for Claim {
    const KIND: &'static str = "github.claim";
}

/// The App's first callback URL, to which GitHub returns a member.
pub(crate) fn callback_path(workspace: &str) -> String {
    format!("/github/link/{workspace}")
}

/// Gives the URL that the member is to open.
pub(crate) async fn begin(caller: &Caller) -> Result<String, ServiceError> {
    let connection = Connection::required(&caller.actor.workspace)?;
    let (state, verifier) = (token::generate("link")?, token::generate("pkce")?);
    let query = url::form_urlencoded::Serializer::new(String::new())
        .append_pair("client_id", &connection.key.client_id)
        .append_pair("state", &state)
        .append_pair("code_challenge", &token::hash(&verifier))
        .append_pair("code_challenge_method", "S256")
        .finish();
    let sign_in = SignIn { member: caller.actor.member.clone(), verifier };
    caller.records().save(&mut Record::new(token::hash(&state), sign_in).lasting(LASTS)).await?;
    Ok(format!("{}/login/oauth/authorize?{query}", connection.web_url))
}

/// Learns who signed in, and gives the code to show them. GitHub sends no `grant` if they declined.
pub(crate) async fn returned(
    service: &Service,
    github: &Github,
    workspace: &str,
    state: &str,
    grant: Option<&str>,
) -> Result<(Account, String), ServiceError> {
    let records = service.team().records(workspace);
    let unknown = || invalid("oauth_state_invalid", "this link has expired or was used already: ask for a new one");
    let SignIn { member, verifier } = records.take::<SignIn>(&token::hash(state)).await?.ok_or_else(unknown)?;
    let grant = grant.ok_or_else(|| invalid("github_sign_in_refused", "GitHub was not allowed to say who you are"))?;
    let connection = Connection::required(&*service.workspaces.snapshot(workspace).await?)?;
    let account = github.signed_in(&connection, grant, &verifier).await?;

    let code: String = token::random::<8>()?.iter().map(|byte| char::from(ALPHABET[usize::from(byte % 32)])).collect();
    let claim = Claim { account: account.clone(), code_hash: token::hash(&code), revision: connection.revision };
    records.take::<Claim>(&member).await?;
    records.save(&mut Record::new(member, claim).lasting(LASTS)).await?;
    Ok((account, code))
}

/// The code must be in what the member has just written, so that no text which the model read can supply it.
pub(crate) async fn confirm(caller: &Caller, code: &str) -> Result<Account, ServiceError> {
    let (member, code) = (&caller.actor.member, code.trim().to_uppercase());
    let revision = Connection::required(&caller.actor.workspace)?.revision;
    let said = caller.messages().await?;
    let is_theirs =
        said.iter().any(|it| it.run == caller.run && it.member == *member && it.text.to_uppercase().contains(&code));
    let claim = caller.records().get::<Claim>(member).await?.map(|record| record.value);
    let claim = claim.filter(|claim| is_theirs && claim.code_hash == token::hash(&code) && claim.revision == revision);
    let claim = claim.ok_or_else(|| invalid("github_link_code_invalid", "the code is wrong or has expired"))?;
    accounts::link(&caller.service, &caller.actor, member, Some(claim.account.clone())).await?;
    caller.records().take::<Claim>(member).await?;
    Ok(claim.account)
}

fn invalid(code: &'static str, message: &str) -> ServiceError {
    ServiceError::new(ErrorKind::Invalid, code, message)
}
