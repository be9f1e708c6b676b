use serde_json::{Value, json};

use super::Admin;
use crate::team::Team;

fn at(url: &str) -> Value {
    json!({ "url": url })
}

#[tokio::test(flavor = "multi_thread")]
async fn settings_are_checked_and_saved_in_their_plain_form() {
    let team = Team::start().await;
    let (admin, good) = (Admin::of(&team, &team.base), "https://github.com/acme/widgets");
    let thirteen: Vec<_> = (0..13).map(|number| at(&format!("{good}{number}"))).collect();
    let bad_urls = [
        "http://github.com/acme/widgets",
        "https://github.com.example/acme/widgets",
        "https://token@github.com/acme/widgets",
        "https://github.com/acme",
        "https://github.com/acme/..",
        "https://github.com/acme/widgets/tree/main",
        "https://github.com/acme/widgets?x",
        "https://github.coé/acme/widgets",
    ];
    let bad_urls = bad_urls.map(|url| (json!({ "repositories": [at(url)] }), "must be https://github.com/OWNER/NAME"));

    for (value, cause) in bad_urls.into_iter().chain([
        (json!({ "enabled": true }), "add a repository"),
        (json!({ "repositories": thirteen }), "at most 12"),
        (json!({ "repositories": [at(good), at(&good.to_uppercase())] }), "listed twice"),
        (json!({ "repositories": [{ "url": good, "description": "é".repeat(2_001) }] }), "at most 2000"),
        (json!({ "repositories": [{ "url": good, "workspaces": ["other"] }] }), "exactly this workspace"),
        (json!({ "apiUrl": "http://example.com" }), "apiUrl must be"),
    ]) {
        let reply = admin.save(value).await;
        assert!(reply.status == 400 && reply.message().contains(cause), "{cause}: {reply:?}");
    }

    let repository = json!({ "url": " https://GitHub.com/acme/widgets.git/ ", "workspaces": [team.id] });
    let saved = admin.save(json!({ "repositories": [repository] })).await.ok();
    assert_eq!((&saved["revision"], &saved["value"]["repositories"][0]["url"]), (&json!(1), &json!(good)));
    assert_eq!(admin.status(json!({})).await["id"], saved["value"]["repositories"][0]["id"]);
    let stale = team.operator.put(&admin.path, json!({ "revision": 0, "value": {} })).await;
    assert_eq!(stale.refusal(), (409, "version_conflict"));
}

#[tokio::test(flavor = "multi_thread")]
async fn no_loaded_plugin_may_take_a_tool_s_name() {
    let team = Team::start().await;
    team.home.write("rival.ts", "export default () => {};");
    let rival = json!({ "id": "rival", "version": "1", "path": team.home.path("rival.ts"), "tools": ["search_code"] });

    let reply = team
        .operator
        .put(&format!("{}/plugins", team.base), json!({ "revision": 0, "value": { "plugins": [rival] } }))
        .await;

    assert_eq!(reply.refusal().1, "extension_tool_collision");
}
