use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::{Duration, SystemTime};

use pier_model::save_api_key;
use pier_testkit::{Answer, ScriptedModel, Wire};
use serde_json::{Value, json};

use crate::support::*;

/// The headers of a request to the provider's default model, moved to a stand-in and set up as `config` says.
async fn headers(home: Home, provider: &str, mut config: Value) -> BTreeMap<String, String> {
    let server = ScriptedModel::sequence(vec![Answer::text("Done.")]);
    config["baseUrl"] = server.url().into();
    let registry = home.providers(json!({ provider: config })).load();
    ask(&registry.client(registry.default_model(Some(provider)).unwrap()).await.unwrap(), &[user("Hi")]).await;
    server.requests().remove(0).headers
}

async fn refusal(home: Home, provider: &str) -> String {
    let registry = home.load();
    registry.client(registry.default_model(Some(provider)).unwrap()).await.err().unwrap().to_string()
}

#[tokio::test]
async fn each_api_gets_the_key_in_its_own_header() {
    let key = ScriptedModel::API_KEY;
    let bearer = format!("Bearer {key}");
    let expected =
        [("x-api-key", key), ("authorization", &bearer), ("authorization", &bearer), ("x-goog-api-key", key)];
    for (wire, (name, value)) in Wire::ALL.into_iter().zip(expected) {
        let seen = sent(wire, json!({}), request(&[user("Hi")])).await;
        assert_eq!(seen.headers[name], value);
        assert!(!seen.path.contains(key));
    }
}

#[tokio::test]
async fn auth_json_wins_over_models_json_which_wins_over_the_environment() {
    let home = || Home::new().variable("ANTHROPIC_API_KEY", "variable");
    let login = |entry: Value| home().file("auth.json", json!({ "anthropic": entry }));
    let key = async |home, config| headers(home, "anthropic", config).await["x-api-key"].clone();
    let configured = json!({ "apiKey": "configured" });
    assert_eq!(key(login(json!({ "type": "api_key", "key": "stored" })), configured.clone()).await, "stored");
    assert_eq!(key(home(), configured).await, "configured");
    assert_eq!(key(home(), json!({})).await, "variable");
    assert_eq!(key(login(json!({ "type": "oauth", "access": "token" })), json!({})).await, "variable");

    let bearer = headers(home().variable("ANTHROPIC_AUTH_TOKEN", "token"), "anthropic", json!({})).await;
    assert_eq!((&*bearer["authorization"], bearer.get("x-api-key")), ("Bearer token", None));
}

#[tokio::test]
async fn settings_expand_variables_and_run_commands() {
    let config = json!({
        "apiKey": "!echo \" $TEAM-from-a-command \"",
        "authHeader": true,
        "headers": { "X-Team": "${TEAM}_$TEAM $$TEAM $!x $5 ${no way} $", "anthropic-version": "mine" },
    });
    let home = Home::new().variable("TEAM", "red");
    let secrets = home.secrets.clone();
    let headers = headers(home, "anthropic", config).await;
    assert_eq!(headers["x-team"], "red_red $TEAM !x $5 ${no way} $");
    assert_eq!([&headers["x-api-key"], &headers["authorization"]], ["red-from-a-command", "Bearer red-from-a-command"]);
    assert_eq!(headers["anthropic-version"], "mine");
    assert_eq!(secrets.redact("red-from-a-command"), "[redacted]");
}

#[tokio::test]
async fn a_local_server_needs_no_key() {
    let config = json!({ "api": "openai-completions", "models": [{ "id": "m" }] });
    assert!(!headers(Home::new(), "ollama", config).await.contains_key("authorization"));
}

#[tokio::test]
async fn a_key_that_cannot_be_had_is_one_clear_message() {
    let with = |config: Value| Home::new().providers(json!({ "openai": config }));
    let cases = [
        (Home::new(), "no API key for openai: set OPENAI_API_KEY or run `pier login openai`"),
        (with(json!({ "apiKey": "$WORK_KEY" })), "no API key for openai: set WORK_KEY or run `pier login openai`"),
        (
            with(json!({ "apiKey": "!echo hunter2; exit 3" })),
            "cannot get the API key: its command failed (exit status: 3)",
        ),
        (with(json!({ "apiKey": "!yes hunter2" })), "its command printed more than 64 KiB"),
        (with(json!({ "apiKey": "hunter2\nmore" })), "has a character that HTTP does not allow"),
        (with(json!({ "apiKey": "k", "headers": { "x-team": "$TEAM" } })), "header x-team: TEAM is not set"),
    ];
    for (home, expected) in cases {
        let message = refusal(home, "openai").await;
        assert!(message.contains(expected) && !message.contains("hunter2"), "{message}");
    }
    let oauth = Home::new().file("auth.json", json!({ "anthropic": { "type": "oauth", "access": "token" } }));
    assert!(refusal(oauth, "anthropic").await.contains("can use; for an API key, set ANTHROPIC_"));
    let cloudflare = Home::new().variable("CLOUDFLARE_API_KEY", "key");
    assert!(refusal(cloudflare, "cloudflare-workers-ai").await.ends_with("CLOUDFLARE_ACCOUNT_ID is not set"));
}

#[test]
fn loading_learns_every_secret_whether_or_not_it_is_used() {
    let logins = json!({
        "openai": { "type": "api_key", "key": "secret-stored" },
        "anthropic": { "type": "oauth", "access": "secret-access", "refresh": "secret-refresh" },
    });
    let headers = json!({ "Authorization": "Bearer secret-header", "X-Title": "a harmless title" });
    let home = Home::new().file("auth.json", logins).variable("ODD_NAME", "secret-variable");
    let home = home.providers(json!({ "openai": { "apiKey": "$ODD_NAME", "headers": headers } }));
    home.load();
    let text = home
        .secrets
        .redact("secret-stored secret-access secret-refresh secret-header secret-variable a harmless title");
    assert_eq!(text, format!("{}a harmless title", "[redacted] ".repeat(5)));
}

#[test]
fn a_bad_auth_json_is_named_but_neither_quoted_nor_overwritten() {
    for content in [r#"{"openai": "hunter2"}"#, r#""hunter2""#, r#"{"openai": {"key": "hunter2""#] {
        let error = Home::new().file("auth.json", content).try_load().err().unwrap().to_string();
        assert!(error.contains("auth.json: ") && !error.contains("hunter2"), "{error}");
    }
    let home = Home::new().file("auth.json", "{ broken");
    let path = home.folder.path().join("auth.json");
    assert!(save_api_key(&path, "openai", "key").is_err());
    assert_eq!(fs::read_to_string(path).unwrap(), "{ broken");
}

#[tokio::test]
async fn a_saved_key_is_private_and_literal_and_keeps_other_entries_and_links() {
    let other = json!({ "type": "oauth", "access": "token", "expires": 1 });
    let home = Home::new().file("real.json", json!({ "openai": other }));
    let (link, real) = (home.folder.path().join("auth.json"), home.folder.path().join("real.json"));
    symlink(&real, &link).unwrap();
    save_api_key(&link, "anthropic", " !pa$word\n").unwrap();
    assert!(save_api_key(&link, "anthropic", " ").is_err());

    assert!(link.is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(serde_json::from_slice::<Value>(&fs::read(real).unwrap()).unwrap()["openai"], other);
    assert_eq!(headers(home, "anthropic", json!({})).await["x-api-key"], "!pa$word");
}

#[test]
fn saves_take_turns_through_pis_lock_and_take_over_a_stale_one() {
    let home = Home::new();
    let (path, lock) = (home.folder.path().join("new/auth.json"), home.folder.path().join("new/auth.json.lock"));
    std::thread::scope(|scope| {
        for number in 0..8 {
            let path = &path;
            scope.spawn(move || save_api_key(path, &format!("p{number}"), "key").unwrap());
        }
    });
    fs::create_dir(&lock).unwrap();
    fs::File::open(&lock).unwrap().set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
    save_api_key(&path, "last", "key").unwrap();
    assert_eq!(fs::read_to_string(path).unwrap().matches("api_key").count(), 9);
    assert!(!lock.exists());
}
