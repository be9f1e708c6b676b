use pier_testkit::Turn;
use serde_json::{Value, json};

use super::stand_in::{COM, Cloudflare, NET, ORG, PROPOSE, QUERY, RECORD, TOKEN, code, purge};
use crate::team::{GROUP, Person, Team};

fn records(zone: &str) -> Value {
    json!({ "resource": "dns_records", "zoneId": zone })
}

#[tokio::test(flavor = "multi_thread")]
async fn a_member_reads_the_listed_fields_and_no_others() {
    let team = Team::start().await;
    let _cloudflare = Cloudflare::connected(&team).await;
    let name_servers = ["one.ns.cloudflare.com", "two.ns.cloudflare.com"];
    let zone = json!({ "id": COM, "name": "example.com", "status": "active", "name_servers": name_servers });
    let zones = team.bob.call(QUERY, json!({ "resource": "zones" })).await;
    assert_eq!(zones, json!({ "resource": "zones", "result": [zone] }));

    let time = "2026-01-01T00:00:00.000Z";
    let record = json!({
        "id": RECORD, "type": "A", "name": "www.example.com", "content": "192.0.2.1", "ttl": 300, "proxied": false,
        "modified_on": time,
    });
    assert_eq!(team.bob.call(QUERY, records(COM)).await["result"], json!([record]));

    let deployment = json!({
        "id": "site-1-23", "project_name": "site-1", "environment": "production", "url": "https://23.site-1.pages.dev",
        "created_on": time, "modified_on": time,
        "latest_stage": { "name": "deploy", "status": "success", "started_on": time, "ended_on": time },
    });
    let deployments = team.bob.call(QUERY, json!({ "resource": "pages_deployments", "projectName": "site-1" })).await;
    assert_eq!((&deployments["result"][0], &deployments["result_info"]["count"]), (&deployment, &json!(20)));
    let project = json!({
        "id": "id-of-site-1", "name": "site-1", "subdomain": "site-1.pages.dev", "domains": ["site-1.pages.dev"],
        "production_branch": "main", "latest_deployment": deployment,
    });
    assert_eq!(team.bob.call(QUERY, json!({ "resource": "pages_projects" })).await["result"][0], project);

    team.chat(&team.bob, &format!("call {QUERY} {}", records(COM)));
    team.hear(team.bob.telegram, "192.0.2.1");
    let everything =
        format!("{:?} {}", team.home.model.requests().iter().map(|it| &it.body).collect::<Vec<_>>(), team.log());
    assert!(everything.contains("site-1.pages.dev") && !everything.contains("WITHHELD") && !everything.contains(TOKEN));
}

#[tokio::test(flavor = "multi_thread")]
async fn long_lists_come_in_pages_and_can_be_narrowed() {
    let team = Team::start().await;
    let cloudflare = Cloudflare::connected(&team).await;
    let text =
        |at| json!({ "type": "TXT", "name": format!("t{at}.example.com"), "content": "x".repeat(2000), "ttl": 1 });
    cloudflare.call("addRecords", json!({ "records": (0..21).map(text).collect::<Vec<_>>() })).await;
    assert_eq!(code(team.bob.call(QUERY, records(COM)).await), "cloudflare_response_too_large");
    let last = team.bob.call(QUERY, json!({ "resource": "dns_records", "zoneId": COM, "page": 2 })).await;
    assert_eq!(
        last["result_info"],
        json!({ "page": 2, "per_page": 20, "count": 2, "total_count": 22, "total_pages": 2 })
    );
    let narrow = json!({ "resource": "dns_records", "zoneId": COM, "name": "T7.example.com.", "type": "txt" });
    let found = team.bob.call(QUERY, narrow).await;
    assert_eq!((&found["result"][0]["name"], &found["result_info"]["count"]), (&json!("t7.example.com"), &json!(1)));
    let projects = team.bob.call(QUERY, json!({ "resource": "pages_projects", "page": 2 })).await;
    assert_eq!(projects["result"][1]["name"], "site-12");
}

#[tokio::test(flavor = "multi_thread")]
async fn only_granted_zones_of_the_account_are_reached() {
    let team = Team::start().await;
    let cloudflare = Cloudflare::connected(&team).await;
    for (arguments, fault) in [
        (records(ORG), "cloudflare_zone_denied"),
        (records(&format!("{COM}/../{ORG}")), "cloudflare_input_invalid"),
        (json!({ "resource": "dns_records" }), "cloudflare_input_invalid"),
        (json!({ "resource": "pages_deployments", "projectName": "../../tokens" }), "cloudflare_input_invalid"),
    ] {
        assert_eq!(code(team.bob.call(QUERY, arguments).await), fault);
    }
    assert_eq!(cloudflare.call("requests", json!({})).await, json!([]));

    cloudflare.save(&team, json!({ "zoneIds": [COM, NET] })).await.ok();
    assert_eq!(code(team.bob.call(QUERY, records(NET)).await), "cloudflare_zone_denied");
    let zones = team.bob.call(QUERY, json!({ "resource": "zones" })).await;
    assert_eq!(zones["result"][1], json!({ "id": NET, "error": "cloudflare_zone_denied" }));
    assert_eq!(cloudflare.count("dns.records.list").await, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_group_another_member_s_thread_and_another_workspace_get_nothing() {
    let team = Team::start().await;
    let cloudflare = Cloudflare::connected(&team).await;
    team.chat_in_group(&team.ann, &format!("call {QUERY} {}", records(COM)));
    team.hear(GROUP, "cloudflare_private_request_required");
    team.chat_in_group(&team.ann, &format!("call {PROPOSE} {}", purge()));
    team.telegram.wait_until("a second refusal", |api| {
        api.messages(GROUP).into_iter().filter(|it| it.text.contains("cloudflare_private_request_required")).nth(1)
    });
    team.bob.say("hello").await;
    let ann_in_bob_s_thread = Person { api: team.ann.api.clone(), ..team.bob.clone() };
    assert_eq!(code(ann_in_bob_s_thread.call(QUERY, records(COM)).await), "cloudflare_private_request_required");
    let answer = team.tenant("other").await.ann.call(QUERY, records(COM)).await;
    assert!(answer.as_str().unwrap().contains("not found"), "{answer}");
    assert_eq!(cloudflare.call("requests", json!({})).await, json!([]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_failed_read_is_a_code_and_is_not_tried_again() {
    let team = Team::start().await;
    let cloudflare = Cloudflare::connected(&team).await;
    let troubles = [
        (json!({ "rateLimit": true }), "cloudflare_rate_limited"),
        (json!({ "status": 500 }), "cloudflare_request_failed"),
        (json!({ "status": 307 }), "cloudflare_request_failed"),
        (json!({ "status": 401 }), "cloudflare_access_denied"),
        (json!({ "drop": true }), "cloudflare_unreachable"),
        (json!({ "body": "x".repeat((1 << 20) + 1) }), "cloudflare_response_too_large"),
    ];
    for (earlier, (trouble, fault)) in troubles.into_iter().enumerate() {
        cloudflare.fault("dns.records.list", trouble).await;
        let result = team.bob.call(QUERY, records(COM)).await;
        assert!(!result.to_string().contains("WITHHELD"));
        assert_eq!(code(result), fault);
        assert_eq!(cloudflare.count("dns.records.list").await, earlier + 1);
    }
    cloudflare.call("setScopes", json!({ "scopes": ["zone.read"] })).await;
    let denied = team.bob.call(QUERY, json!({ "resource": "pages_projects" })).await;
    assert_eq!(code(denied), "cloudflare_access_denied");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_result_is_withheld_if_the_grant_goes_while_it_is_read() {
    let team = Team::start().await;
    let cloudflare = Cloudflare::connected(&team).await;
    cloudflare.fault("dns.records.list", json!({ "hold": true })).await;
    let prompt = format!("call {QUERY} {}", records(COM));
    let revoke = async { cloudflare.save(&team, json!({ "zoneIds": [] })).await.ok() };
    let (run, _) = tokio::join!(team.bob.say(&prompt), cloudflare.while_held(revoke));
    assert_eq!(run["state"], "failed", "{run}");
    team.bob.say("and now?").await;
    assert!(team.home.model.requests().iter().all(|it| !it.body.to_string().contains("192.0.2.1")));
}

#[tokio::test(flavor = "multi_thread")]
async fn what_was_read_is_withdrawn_from_the_model_with_the_grant() {
    let team = Team::start().await;
    let cloudflare = Cloudflare::connected(&team).await;
    let results_at_next_turn = async || {
        team.bob.say("and now?").await;
        let turns = team.home.model.requests().pop().unwrap().turns.into_iter();
        let results = turns.filter_map(|turn| if let Turn::ToolResult { text, .. } = turn { Some(text) } else { None });
        let show = |text: String| if text.contains("192.0.2.1") { "record".into() } else { code(text.into()) };
        results.map(show).collect::<Vec<String>>()
    };
    team.bob.call(QUERY, records(COM)).await;
    team.restart().await;
    assert_eq!(results_at_next_turn().await, ["record"]);

    cloudflare.save(&team, json!({ "zoneIds": [ORG] })).await.ok();
    assert_eq!(results_at_next_turn().await, ["result_withdrawn"]);

    cloudflare.save(&team, json!({ "zoneIds": [COM] })).await.ok();
    team.bob.call(QUERY, records(COM)).await;
    assert_eq!(results_at_next_turn().await, ["result_withdrawn", "record"]);
    cloudflare.disconnect(&team).await;
    assert_eq!(results_at_next_turn().await, ["result_withdrawn"; 2]);
}
