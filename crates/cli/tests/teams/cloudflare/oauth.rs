use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use pier_config::{Env, Paths, Secrets};
use pier_service::team::Settings;
use pier_service::{Config, Service};
use pier_store::Store;
use pier_testkit::eventually;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::stand_in::{COM, Cloudflare, PROPOSE, QUERY, code, create, path};
use crate::caller::{Caller, PASSWORD};
use crate::team::{Person, Team};

/// Within the minute before its expiry, so that its first use renews it.
pub const SHORT: u32 = 50;
const LONG: u32 = 3600;

async fn configured(team: &Team) -> Cloudflare {
    let cloudflare = Cloudflare::start().await;
    let client = json!({
        "authMethod": "oauth", "clientId": "pier-client", "clientSecret": "cf-client:secret+Hq4n/7Bd2Xs", "zoneIds": [COM],
        "scopes": ["account.read", "zone.read", "dns.read", "dns.write"],
        "apiUrl": cloudflare.about["apiUrl"], "oauthUrl": cloudflare.about["oauthUrl"],
    });
    cloudflare.save(team, client).await.ok();
    cloudflare
}

/// Connected, with a first token that lasts this long.
pub async fn connected(team: &Team, seconds: u32) -> Cloudflare {
    let cloudflare = configured(team).await;
    cloudflare.call("setOauth", json!({ "lifetimeSeconds": seconds })).await;
    assert_eq!(connect(team, &cloudflare).await, "connected");
    cloudflare.call("setOauth", json!({ "lifetimeSeconds": LONG })).await;
    cloudflare
}

/// Visits the consent page, and returns the path in Pier to which it sends the browser.
async fn consent(team: &Team, cloudflare: &Cloudflare) -> String {
    let page = team.operator.post(&path(team, "/connect"), json!({})).await.ok();
    let reply = cloudflare.client.get(page["url"].as_str().unwrap()).send().await.unwrap();
    reply.headers()["location"].to_str().unwrap().strip_prefix(&team.url).unwrap().to_owned()
}

async fn come_back(browser: &Caller, callback: &str) -> String {
    let panel = browser.get(callback).await.header("location").to_owned();
    panel.strip_prefix("/admin/plugins/cloudflare?outcome=").unwrap().to_owned()
}

async fn connect(team: &Team, cloudflare: &Cloudflare) -> String {
    come_back(&team.operator, &consent(team, cloudflare).await).await
}

async fn zones(person: &Person) -> Value {
    person.call(QUERY, json!({ "resource": "zones" })).await
}

pub async fn assert_reads(person: &Person) {
    let zones = zones(person).await;
    assert_eq!(zones["result"][0]["name"], "example.com", "{zones}");
}

pub async fn renewals(cloudflare: &Cloudflare) -> usize {
    cloudflare.requests("oauth.token").await.iter().filter(|request| request["grant"] == "refresh_token").count()
}

/// Makes the stored reservation this many seconds old, as another process on the same data folder.
async fn age_reservation(team: &Team, seconds: i64) {
    #[derive(Default, Serialize, Deserialize)]
    struct Section;
    impl Settings for Section {
        const PLUGIN: &'static str = "cloudflare";
    }
    let env = Arc::new(Env::from_iter([("HOME", team.home.path("").to_str().unwrap())]));
    let paths = Paths::from_env(&env).unwrap();
    let (store, secrets) = (Store::open(&paths.data).unwrap(), Secrets::default());
    let config = Config { env, paths, secrets, store, guest_command: Default::default(), channel_tools: Vec::new() };
    let service = Service::open(config).await.unwrap();
    let workspace = service.workspaces.snapshot(&team.id).await.unwrap();
    let held = workspace.sealed::<Section>("grant").filter(|grant| grant.contains("reserved_at")).unwrap();
    let aged = json!({ "reserved_at": Timestamp::now() - SignedDuration::from_secs(seconds) }).to_string();
    assert!(service.team().renew::<Section>(&team.id, ("grant", held), &[("grant", Some(&aged))]).await.unwrap());
    service.close().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn connecting_enables_it_and_disconnecting_revokes_both_tokens() {
    let team = Team::start().await;
    let cloudflare = connected(&team, LONG).await;
    let action = team.ann.propose(PROPOSE, create()).await;
    assert_eq!(team.ann.approve(&action).await.ok()["state"], "succeeded");
    let unscoped = team.bob.call(QUERY, json!({ "resource": "pages_projects" })).await;
    assert_eq!(code(unscoped), "cloudflare_access_denied");
    assert_eq!((renewals(&cloudflare).await, cloudflare.call("liveTokens", json!({})).await), (0, json!(2)));
    for changes in
        [json!({ "clientId": "other" }), json!({ "scopes": ["account.read"] }), json!({ "authMethod": "api_token" })]
    {
        assert_eq!(cloudflare.save(&team, changes).await.refusal(), (409, "cloudflare_disconnect_required"));
    }
    let shown = format!("{} {}", cloudflare.view(&team).await, team.log());
    assert!(
        ["cf-access", "cf-refresh", "cf-client", "cf-code"].iter().all(|secret| !shown.contains(secret)),
        "{shown}"
    );

    assert!(cloudflare.disconnect(&team).await);
    assert_eq!(cloudflare.call("liveTokens", json!({})).await, 0);
    // The secret was given for that client at that address.
    assert_eq!(cloudflare.view(&team).await["hasClientSecret"], true);
    let elsewhere = json!({ "oauthUrl": format!("{}/other", cloudflare.url) });
    assert_eq!(cloudflare.save(&team, elsewhere).await.ok()["hasClientSecret"], false);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_callback_counts_once_for_the_login_and_the_settings_that_began_it() {
    let team = Team::start().await;
    let cloudflare = configured(&team).await;
    let callback = consent(&team, &cloudflare).await;
    assert_eq!(team.stranger.get(&callback).await.status, 401);
    assert_eq!(come_back(&team.operator, &callback.replace("state=", "state=x")).await, "oauth_state_invalid");
    let login = team.stranger.post("/api/admin/login", json!({ "name": "first", "password": PASSWORD })).await;
    assert_eq!(come_back(&team.stranger.logged_in(login), &callback).await, "oauth_state_invalid");

    let callback = consent(&team, &cloudflare).await;
    cloudflare.save(&team, json!({ "zoneIds": [] })).await.ok();
    assert_eq!(come_back(&team.operator, &callback).await, "version_conflict");
    assert_eq!(cloudflare.count("oauth.token").await, 0);

    let callback = consent(&team, &cloudflare).await;
    assert_eq!(come_back(&team.operator, &callback).await, "connected");
    assert_eq!(come_back(&team.operator, &callback).await, "oauth_state_invalid");
    assert_eq!(cloudflare.count("oauth.token").await, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_failed_attempt_leaves_it_off_and_no_token_alive() {
    let team = Team::start().await;
    let cloudflare = configured(&team).await;
    cloudflare.call("setOauth", json!({ "consents": false })).await;
    assert_eq!(connect(&team, &cloudflare).await, "cloudflare_consent_refused");
    cloudflare.call("setOauth", json!({ "consents": true })).await;
    cloudflare.save(&team, json!({ "accountId": "d".repeat(32) })).await.ok();
    assert_eq!(connect(&team, &cloudflare).await, "cloudflare_access_denied");
    cloudflare.save(&team, json!({ "clientSecret": "a-wrong-secret-3Fq9" })).await.ok();
    assert_eq!(connect(&team, &cloudflare).await, "cloudflare_oauth_failed");
    let view = cloudflare.view(&team).await;
    assert_eq!((&view["connection"], &view["value"]["enabled"]), (&json!("disconnected"), &json!(false)));
    assert_eq!(cloudflare.call("liveTokens", json!({})).await, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn callers_in_two_processes_share_one_renewal() {
    let team = Team::start().await;
    let (cloudflare, _worker) = (connected(&team, SHORT).await, team.worker());
    let (cy, revision) = (team.member("cy", "member").await, cloudflare.view(&team).await["revision"].clone());
    cloudflare.fault("oauth.token", json!({ "hold": true })).await;
    let all_have_asked = eventually("three calls", async || (team.home.model.requests().len() >= 3).then_some(()));
    tokio::join!(
        assert_reads(&team.ann),
        assert_reads(&team.bob),
        assert_reads(&cy),
        cloudflare.while_held(all_have_asked)
    );
    assert_eq!((renewals(&cloudflare).await, &cloudflare.view(&team).await["revision"]), (1, &revision));
}

#[tokio::test(flavor = "multi_thread")]
async fn rotated_tokens_outlast_a_crash_a_save_and_a_pending_proposal() {
    let team = Team::start().await;
    let cloudflare = connected(&team, SHORT).await;
    cloudflare.call("setOauth", json!({ "lifetimeSeconds": SHORT })).await;
    assert_reads(&team.bob).await;
    cloudflare.save(&team, json!({})).await.ok();
    let action = team.ann.propose(PROPOSE, create()).await;
    team.restart().await;
    assert_eq!(team.ann.approve(&action).await.ok()["state"], "succeeded");
    assert_eq!(renewals(&cloudflare).await, 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refresh_token_whose_reply_was_lost_is_never_sent_again() {
    let team = Team::start().await;
    let cloudflare = connected(&team, SHORT).await;
    cloudflare.fault("oauth.token", json!({ "drop": true, "when": "after" })).await;
    for _ in 0..2 {
        assert_eq!(code(zones(&team.bob).await), "cloudflare_reconnect_required");
    }
    assert_eq!(
        (renewals(&cloudflare).await, &cloudflare.view(&team).await["connection"]),
        (1, &json!("reconnect_required"))
    );
    assert_eq!(connect(&team, &cloudflare).await, "connected");
    assert_reads(&team.bob).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crash_during_a_renewal_ends_in_a_reconnect() {
    let team = Team::start().await;
    let cloudflare = connected(&team, SHORT).await;
    cloudflare.fault("oauth.token", json!({ "hold": true, "when": "after" })).await;
    team.chat(&team.bob, &format!("call {QUERY} {}", json!({ "resource": "zones" })));
    cloudflare.until_held().await;
    team.restart().await;
    let is_pending = async || {
        age_reservation(&team, 18).await;
        (code(zones(&team.ann).await) == "cloudflare_refresh_pending").then_some(())
    };
    eventually("a call before the reservation lapses", is_pending).await;
    age_reservation(&team, 31).await;
    assert_eq!(cloudflare.view(&team).await["connection"], "reconnect_required");
    assert_eq!(code(zones(&team.ann).await), "cloudflare_reconnect_required");
    assert_eq!(renewals(&cloudflare).await, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn tokens_that_arrive_after_a_disconnect_are_revoked_and_not_kept() {
    let team = Team::start().await;
    let cloudflare = connected(&team, SHORT).await;
    cloudflare.fault("oauth.token", json!({ "hold": true, "when": "after" })).await;
    team.chat(&team.bob, &format!("call {QUERY} {}", json!({ "resource": "zones" })));
    assert!(!cloudflare.while_held(cloudflare.disconnect(&team)).await);
    eventually("revocation", async || (cloudflare.call("liveTokens", json!({})).await == 0).then_some(())).await;
    assert_eq!(cloudflare.view(&team).await["connection"], "disconnected");
    assert_eq!(cloudflare.count("zones.get").await, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_disconnect_erases_the_tokens_even_if_cloudflare_is_down() {
    let team = Team::start().await;
    let cloudflare = connected(&team, LONG).await;
    cloudflare.fault("oauth.revoke", json!({ "status": 503 })).await;
    assert!(!cloudflare.disconnect(&team).await);
    assert_eq!(cloudflare.view(&team).await["connection"], "disconnected");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_renewal_that_could_not_connect_needs_no_reconnect() {
    let team = Team::start().await;
    let cloudflare = connected(&team, SHORT).await;
    let address = cloudflare.url.trim_start_matches("http://").parse().unwrap();
    drop(cloudflare);
    // It keeps the port from other tests, and refuses every connection.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind(address).unwrap();
    for _ in 0..2 {
        assert_eq!(code(zones(&team.bob).await), "cloudflare_unreachable");
    }
    assert_eq!(team.operator.get(&path(&team, "")).await.ok()["connection"], "connected");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_code_is_never_asked_to_return_over_plain_http() {
    let team = Team::start().await;
    let _cloudflare = configured(&team).await;
    let browser = team.operator.with("host", "pier.invalid").with("origin", "http://pier.invalid");
    assert_eq!(browser.post(&path(&team, "/connect"), json!({})).await.refusal(), (409, "cloudflare_https_required"));
}
