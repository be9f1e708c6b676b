use serde_json::{Value, json};

use super::stand_in::{COM, Cloudflare, ORG, PROPOSE, RECORD, code, create, delete, merged, purge, update};
use crate::team::Team;

/// Ann's proposal, as it stands after her approval.
async fn carry_out(team: &Team, arguments: Value) -> Value {
    let action = team.ann.propose(PROPOSE, arguments).await;
    team.ann.approve(&action).await.ok()
}

fn ending(action: &Value) -> (&str, &str) {
    (action["state"].as_str().unwrap(), action["error"].as_str().unwrap_or_default())
}

#[tokio::test(flavor = "multi_thread")]
async fn the_preview_shows_the_record_before_and_after() {
    let team = Team::start().await;
    let cloudflare = Cloudflare::connected(&team).await;
    cloudflare.call("editRecord", json!({ "proxied": true })).await;
    let record = json!({ "type": "CNAME", "name": "WWW.example.com.", "content": "Site-1.pages.dev", "ttl": 300 });
    let action = team.ann.propose(PROPOSE, merged(update(), json!({ "record": record }))).await;
    let preview = format!(
        "Cloudflare: Change a DNS record\nZone: example.com ({COM})\n\n\
        Now\nType: A\nName: www.example.com\nContent: 192.0.2.1\nTTL: automatic\nProxied: yes\n\n\
        Afterwards\nType: CNAME\nName: www.example.com\nContent: site-1.pages.dev\nTTL: automatic\nProxied: yes"
    );
    assert_eq!(action["preview"], preview);
    assert_eq!(cloudflare.writes().await, 0);
    let result = team.ann.approve(&action).await.ok()["result"].clone();
    assert_eq!(result, format!("Changed the CNAME record www.example.com. Its id is {RECORD}."));
    assert_eq!(cloudflare.effects().await[0]["body"], action["payload"]["record"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stored_record_cannot_forge_lines_of_the_preview() {
    let team = Team::start().await;
    let cloudflare = Cloudflare::connected(&team).await;
    cloudflare.call("editRecord", json!({ "type": "TXT", "content": "\"a\nName: other\u{202e}\"" })).await;
    let preview = team.ann.propose(PROPOSE, delete()).await["preview"].as_str().unwrap().to_owned();
    assert!(preview.contains(r#"Content: "a\u{a}Name: other\u{202e}""#), "{preview}");
}

#[tokio::test(flavor = "multi_thread")]
async fn purging_everything_must_be_asked_for_by_name() {
    let team = Team::start().await;
    let cloudflare = Cloudflare::connected(&team).await;
    let bare = json!({ "action": "purge_cache", "zoneId": COM });
    let everything = || json!({ "purgeEverything": true });
    for arguments in [bare.clone(), merged(bare.clone(), json!({ "files": [] })), merged(purge(), everything())] {
        assert_eq!(code(team.ann.call(PROPOSE, arguments).await), "cloudflare_input_invalid");
    }
    let action = carry_out(&team, merged(bare, everything())).await;
    assert!(action["preview"].as_str().unwrap().contains("EVERYTHING"));
    assert_eq!(cloudflare.effects().await[0]["body"], json!({ "purge_everything": true }));
}

#[tokio::test(flavor = "multi_thread")]
async fn what_may_not_be_done_is_never_proposed() {
    let team = Team::start().await;
    let cloudflare = Cloudflare::connected(&team).await;
    assert_eq!(code(team.bob.call(PROPOSE, create()).await), "access_denied");
    let advice = team.ann.call(PROPOSE, json!({ "action": "delete_dns_record", "zoneId": COM })).await;
    assert_eq!(advice, "cloudflare_input_invalid: missing field `recordId`");
    let record = |changes| merged(create(), json!({ "record": merged(create()["record"].clone(), changes) }));
    let long = format!("https://example.com/{}", "a".repeat(2000));
    for (arguments, fault) in [
        (merged(create(), json!({ "zoneId": ORG })), "cloudflare_zone_denied"),
        (record(json!({ "name": "api.notexample.com" })), "cloudflare_zone_denied"),
        (record(json!({ "ttl": 5 })), "cloudflare_input_invalid"),
        (record(json!({ "name": "www.example.com", "content": "192.0.2.1" })), "cloudflare_record_conflict"),
        (merged(create(), json!({ "recordId": RECORD })), "cloudflare_input_invalid"),
        (merged(delete(), json!({ "recordId": ORG })), "cloudflare_not_found"),
        (merged(purge(), json!({ "files": ["https://example.org/"] })), "cloudflare_zone_denied"),
        (merged(purge(), json!({ "files": [long, long] })), "cloudflare_preview_too_large"),
    ] {
        assert_eq!(code(team.ann.call(PROPOSE, arguments.clone()).await), fault, "{arguments}");
    }
    assert_eq!(cloudflare.writes().await, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_record_or_a_zone_that_changed_since_the_proposal_is_left_alone() {
    let team = Team::start().await;
    let cloudflare = Cloudflare::connected(&team).await;
    for (arguments, control, change, fault) in [
        (update(), "editRecord", json!({ "content": "192.0.2.99" }), "cloudflare_record_changed"),
        (delete(), "editRecord", json!({ "comment": "still needed" }), "cloudflare_record_changed"),
        (create(), "moveZone", json!({}), "cloudflare_zone_denied"),
    ] {
        let action = team.ann.propose(PROPOSE, arguments).await;
        cloudflare.call(control, change).await;
        assert_eq!(ending(&team.ann.approve(&action).await.ok()), ("failed", fault));
    }
    assert_eq!(cloudflare.writes().await, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_grant_revoked_between_the_approval_and_the_request_stops_each_write() {
    let team = Team::start().await;
    let cloudflare = Cloudflare::connected(&team).await;
    for arguments in [create(), update(), delete(), purge()] {
        let action = team.ann.propose(PROPOSE, arguments).await;
        cloudflare.fault("zones.get", json!({ "hold": true })).await;
        let revoke = async { cloudflare.save(&team, json!({ "zoneIds": [] })).await.ok() };
        let (approved, _) = tokio::join!(team.ann.approve(&action), cloudflare.while_held(revoke));
        assert_eq!(ending(&approved.ok()), ("failed", "cloudflare_settings_changed"));
        cloudflare.save(&team, json!({ "zoneIds": [COM] })).await.ok();
    }
    assert_eq!(cloudflare.writes().await, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_admin_who_is_removed_between_the_approval_and_the_request_changes_nothing() {
    let team = Team::start().await;
    let cloudflare = Cloudflare::connected(&team).await;
    let cy = team.member("cy", "admin").await;
    let action = cy.propose(PROPOSE, delete()).await;
    cloudflare.fault("dns.records.get", json!({ "hold": true })).await;
    let remove = async { team.operator.delete(&format!("{}/members/{}", team.base, cy.id)).await.ok() };
    tokio::join!(cy.approve(&action), cloudflare.while_held(remove));
    assert_eq!(ending(&team.ann.action(&action).await), ("failed", "access_denied"));
    assert_eq!(cloudflare.writes().await, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refusal_fails_the_action_and_a_doubtful_reply_leaves_it_unknown() {
    let team = Team::start().await;
    let cloudflare = Cloudflare::connected(&team).await;
    let unsuccessful = json!({ "success": false, "errors": [], "result": null }).to_string();
    for (operation, trouble, expected) in [
        ("zones.get", json!({ "status": 503, "skip": 1 }), ("failed", "cloudflare_request_failed")),
        ("cache.purge", json!({ "status": 403 }), ("failed", "cloudflare_access_denied")),
        ("cache.purge", json!({ "body": unsuccessful }), ("unknown", "")),
        ("cache.purge", json!({ "body": "<html>" }), ("unknown", "")),
        ("cache.purge", json!({ "status": 307 }), ("unknown", "")),
    ] {
        cloudflare.fault(operation, trouble).await;
        assert_eq!(ending(&carry_out(&team, purge()).await), expected);
    }
    assert_eq!(cloudflare.writes().await, 4);

    let alias = json!({ "type": "CNAME", "name": "www.example.com", "content": "example.org", "ttl": 1 });
    let action = carry_out(&team, merged(create(), json!({ "record": alias }))).await;
    assert_eq!(ending(&action), ("failed", "cloudflare_record_conflict"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lost_reply_is_made_up_for_however_cloudflare_respells_the_record() {
    let team = Team::start().await;
    let cloudflare = Cloudflare::connected(&team).await;
    for record in [
        json!({ "type": "TXT", "name": "_key.example.com", "content": format!("v=DKIM1; p={}", "A".repeat(400)), "ttl": 60 }),
        json!({ "type": "AAAA", "name": "*.example.com", "content": "2001:DB8:0::1", "ttl": 60, "proxied": true }),
        json!({ "type": "MX", "name": "example.com", "content": "Mail.example.com.", "ttl": 60, "priority": 0 }),
    ] {
        cloudflare.fault("dns.records.create", json!({ "drop": true, "when": "after" })).await;
        assert_eq!(ending(&carry_out(&team, merged(create(), json!({ "record": record }))).await), ("succeeded", ""));
    }
    assert_eq!(cloudflare.writes().await, 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crash_between_the_approval_and_the_request_sends_none_of_the_writes() {
    let team = Team::start().await;
    let cloudflare = Cloudflare::connected(&team).await;
    for arguments in [create(), update(), delete(), purge()] {
        let action = team.ann.propose(PROPOSE, arguments).await;
        cloudflare.fault("zones.get", json!({ "hold": true })).await;
        team.ann.approve_and_leave(&action);
        cloudflare.while_held(team.restart()).await;
        assert_eq!(team.ann.approve(&action).await.refusal(), (409, "approval_consumed"));
        assert_ne!(team.ann.reconcile(&action).await["state"], "succeeded");
    }
    assert_eq!(cloudflare.writes().await, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_purge_takes_20_files_and_urls_of_2048_characters() {
    let team = Team::start().await;
    let _cloudflare = Cloudflare::connected(&team).await;
    let files = |count: usize, length: usize| {
        let files: Vec<_> =
            (0..count).map(|at| format!("https://example.com/{at:0width$}", width = length - 20)).collect();
        merged(purge(), json!({ "files": files }))
    };
    for (count, length, cause) in [(21, 30, "20 items"), (1, 2_049, "at most 2048")] {
        let refusal = team.ann.call(PROPOSE, files(count, length)).await;
        assert!(refusal.as_str().is_some_and(|it| it.contains(cause)), "{refusal}");
    }
    for (count, length) in [(20, 30), (1, 2_048)] {
        assert_eq!(ending(&carry_out(&team, files(count, length)).await), ("succeeded", ""));
    }
}
