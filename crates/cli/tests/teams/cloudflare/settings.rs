use serde_json::json;

use super::stand_in::{COM, Cloudflare, ORG, PROPOSE, QUERY, TOKEN, create, path};
use crate::team::Team;

#[tokio::test(flavor = "multi_thread")]
async fn bad_settings_are_refused_with_the_field_at_fault() {
    let (team, cloudflare) = tokio::join!(Team::start(), Cloudflare::start());
    cloudflare.save(&team, json!({})).await.ok();
    let many: Vec<_> = (0..21).map(|at| format!("{at:032}")).collect();
    for (changes, field) in [
        (json!({ "accountId": "example.com" }), "accountId"),
        (json!({ "zoneIds": ["example.com"] }), "zoneIds"),
        (json!({ "zoneIds": [COM, COM] }), "zoneIds"),
        (json!({ "zoneIds": many }), "zoneIds"),
        (json!({ "apiUrl": "http://cloudflare.invalid" }), "apiUrl"),
        (json!({ "oauthUrl": "https://user:word@cloudflare.invalid" }), "oauthUrl"),
        (json!({ "apiToken": "two\nlines" }), "apiToken"),
        (json!({ "clientSecret": "not-for-a-token" }), "clientSecret"),
        (json!({ "authMethod": "oauth" }), "clientId"),
        (json!({ "authMethod": "oauth", "clientId": "a", "scopes": ["zone.read"] }), "account.read"),
        (json!({ "authMethod": "oauth", "clientId": "a", "scopes": vec!["account.read"; 31] }), "at most 30"),
        (json!({ "enabled": true }), "enabled"),
    ] {
        let reply = cloudflare.save(&team, changes).await;
        assert_eq!(reply.refusal(), (400, "input_invalid"), "{field}");
        assert!(reply.body.to_string().contains(field), "{}", reply.body);
    }
    assert_eq!(cloudflare.save(&team, json!({ "revision": 0 })).await.refusal(), (409, "version_conflict"));
    assert_eq!(cloudflare.view(&team).await["revision"], 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_token_is_never_shown_and_goes_only_where_it_was_given_for() {
    let team = Team::start().await;
    let cloudflare = Cloudflare::connected(&team).await;
    let view = cloudflare.view(&team).await;
    assert_eq!(view["connection"], "connected");
    let audit = team.operator.get(&format!("{}/audit", team.base)).await.ok();
    assert!(!format!("{view} {audit} {}", team.log()).contains(TOKEN));
    let zones = team.operator.get(&path(&team, "/zones")).await.ok();
    assert_eq!(zones["zones"], json!([{ "id": COM, "name": "example.com" }, { "id": ORG, "name": "example.org" }]));

    for changes in
        [json!({ "apiUrl": format!("{}/other", cloudflare.url) }), json!({ "authMethod": "oauth", "clientId": "a" })]
    {
        assert_eq!(cloudflare.save(&team, changes).await.refusal(), (409, "cloudflare_disconnect_required"));
    }

    let action = team.ann.propose(PROPOSE, create()).await;
    assert!(!cloudflare.disconnect(&team).await);
    let view = cloudflare.view(&team).await;
    assert_eq!((&view["connection"], &view["value"]["enabled"]), (&json!("disconnected"), &json!(false)));
    assert_eq!(team.ann.approve(&action).await.refusal(), (409, "approval_stale"));
    assert!(team.bob.call(QUERY, json!({ "resource": "zones" })).await.as_str().unwrap().contains("not found"));
    assert_eq!(team.operator.get(&path(&team, "/zones")).await.refusal(), (409, "cloudflare_not_configured"));
}

#[tokio::test(flavor = "multi_thread")]
async fn all_of_a_large_account_is_offered() {
    let team = Team::start().await;
    let cloudflare = Cloudflare::connected(&team).await;
    cloudflare.call("addZones", json!({ "count": 99 })).await;
    let zones = team.operator.get(&path(&team, "/zones")).await.ok();
    assert_eq!((zones["zones"].as_array().unwrap().len(), cloudflare.count("zones.list").await), (101, 3));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_list_of_zones_ends_at_1000() {
    let team = Team::start().await;
    let cloudflare = Cloudflare::connected(&team).await;
    cloudflare.call("addZones", json!({ "count": 999 })).await;
    let zones = team.operator.get(&path(&team, "/zones")).await.ok();
    assert_eq!((zones["zones"].as_array().unwrap().len(), cloudflare.count("zones.list").await), (1000, 20));
}
