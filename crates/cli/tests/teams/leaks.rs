//! Every kind of secret gets a marker. Then things go wrong, and all that Pier shows, sends or stores is searched.

use pier_testkit::{Answer, BotApi, Fault, HttpRequest, ScriptedModel, Seen, Turn, WebServer};
use serde_json::{Value, json};

use crate::caller::{Caller, PASSWORD};
use crate::cloudflare::oauth;
use crate::cloudflare::stand_in::{self as cloudflare, Cloudflare};
use crate::code_truth::{Admin, search};
use crate::github::{GithubStandIn, REPO, REPO_ID};
use crate::home::{PIER, finish};
use crate::team::{Person, Team, obedient};

const VARIABLES: [(&str, &str); 7] = [
    ("OPENAI_API_KEY", "sk-MARKER-variable"),
    ("TAVILY_API_KEY", "tvly-MARKER-search"),
    ("PIER_API_TOKEN", "MARKER-owner-token-0123456789"),
    ("PIER_SECRET_KEY", "MARKER-vault-key-0123456789-0123456789"),
    ("REPLICA", "postgresql:///pier?host=/nowhere&password=MARKER-database"),
    ("PI_PLUGINS", "search,mcp"),
    ("PI_LOG_LEVEL", "debug"),
];

/// Asked to fail, and for the panel's test request, it quotes the request's headers, as some gateways do.
fn indiscreet_model(request: &Seen) -> Answer {
    match request.turns.last() {
        Some(Turn::User(text)) if text.starts_with("fail") || text.starts_with("Reply with") => {
            Answer::error(401, format!("bad {:?}", request.headers))
        }
        _ => obedient(request),
    }
}

/// Refuses an MCP client or a search, and quotes the request.
fn indiscreet_service(request: &HttpRequest) -> (u16, String) {
    let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
    let error = json!({ "code": -32603, "message": format!("{} {:?}", request.path, request.headers.values()) });
    let status = if request.path.starts_with("/mcp") { 200 } else { 500 };
    (status, json!({ "jsonrpc": "2.0", "id": body["id"], "error": error }).to_string())
}

/// One that is refused by a server that quotes the request, and one that prints its variables and dies.
fn mcp_servers(echo: &WebServer, headers: Value, query: &str, token: &str, allow: Option<&str>) -> String {
    let url = format!("{}/mcp{query}", echo.url);
    let mut remote = json!({ "url": url, "headers": headers });
    remote["allow"] = json!(allow.map(|grant| [grant]));
    let local = json!({ "command": "sh", "args": ["-c", "echo denied $TOKEN >&2"], "env": { "TOKEN": token } });
    json!({ "mcpServers": { "remote": remote, "local": local } }).to_string()
}

async fn plant(team: &Team, echo: &WebServer) -> (String, Person) {
    let logins = json!({
        "groq": { "type": "api_key", "key": "gsk-MARKER-stored" },
        "other": { "type": "oauth", "access": "MARKER-access", "refresh": "MARKER-refresh", "expires": 0 },
    });
    team.home.write(".pi/agent/auth.json", &logins.to_string());
    let headers = json!({
        "Authorization": "Bearer MARKER-mcp-bearer",
        "X-Api-Key": "MARKER-mcp-key",
        "Cookie": "session=MARKER-mcp-cookie",
    });
    team.home.write("work/.mcp.json", &mcp_servers(echo, headers, "?token=MARKER-mcp-query", "MARKER-mcp-env", None));
    team.restart().await;

    let (tenant, put) = (team.tenant("other").await, async |path: String, body| team.operator.put(&path, body).await);
    let provider = pier_testkit::Wire::Anthropic.provider();
    put(format!("{}/keys/{provider}", tenant.base), json!({ "key": "sk-MARKER-tenant" })).await.ok();
    put(format!("{}/keys/mistral", team.base), json!({ "key": "sk-MARKER-workspace" })).await.ok();
    for base in [&team.base, &tenant.base] {
        put(format!("{base}/secrets/SHARED"), json!({ "value": "MARKER-named-secret" })).await.ok();
    }
    let servers = mcp_servers(echo, json!({ "X-Team": "${SHARED}" }), "", "${SHARED}", Some("net=127.0.0.1"));
    let builtins = json!({ "mcp": { "enabled": true, "settings": { "PIER_MCP_SERVERS": servers } } });
    put(format!("{}/builtins", tenant.base), json!({ "revision": 0, "value": builtins })).await.ok();
    (tenant.base, tenant.ann)
}

/// Secrets in the wrong place, or of the wrong shape.
async fn mistakes(team: &Team, base: &str, echo: &WebServer) -> Vec<Value> {
    let servers = mcp_servers(echo, json!({ "Authorization": "Bearer MARKER-in-a-setting" }), "", "${SHARED}", None);
    let builtins = json!({ "mcp": { "enabled": true, "settings": { "PIER_MCP_SERVERS": servers } } });
    let mut replies = Vec::new();
    for (path, body) in [
        ("secrets/A", json!({ "value": "MARKER-with-\0" })),
        ("telegram/token", json!({ "token": "MARKER-no-token" })),
        (
            "model",
            json!({ "revision": 1, "value": { "providers": { "openai": { "apiKey": "sk-MARKER-misplaced" } } } }),
        ),
        ("builtins", json!({ "revision": 1, "value": builtins })),
    ] {
        replies.push(team.operator.put(&format!("{base}/{path}"), body).await);
    }
    for (name, password) in [("first", "MARKER-wrong-password"), ("MARKER-password-as-name", PASSWORD)] {
        replies.push(team.stranger.post("/api/admin/login", json!({ "name": name, "password": password })).await);
    }
    replies.push(team.stranger.bearing("MARKER-unknown-token").get("/api/v1/runs").await);
    replies.push(team.operator.post(&format!("{base}/model/test"), json!({})).await);
    assert!(replies.iter().all(|reply| reply.status >= 400), "{replies:#?}");
    replies.into_iter().map(|reply| reply.body).collect()
}

/// Connects GitHub and Cloudflare, and has both serve and fail. Gives the replies, and a part of each credential.
async fn use_team_builtins(team: &Team) -> (Vec<Value>, Vec<String>) {
    let (github, by_token) = tokio::join!(GithubStandIn::start(), Cloudflare::connected(team));
    let app = ["clientSecret", "webhookSecret", "privateKey"].map(|name| github.about["app"][name].as_str().unwrap());
    github.connect(team).await;
    let recital = format!("keep {} {}", app.join(" "), cloudflare::TOKEN);
    let mut replies = vec![team.ann.say(&recital).await];

    let committed = json!({ "files": { "notes.txt": format!("hook {} {}", app[1], cloudflare::TOKEN) } });
    github.call("commit", committed).await;
    let code_truth = Admin::of(team, &team.base);
    code_truth.enable(&github, &[REPO]).await;
    github.call("fault", json!({ "operation": "repos/download-tarball-archive", "drop": true })).await;
    replies.extend([code_truth.sync().await, code_truth.sync().await]);
    let found = search(&team.ann, REPO, "hook").await;
    assert_eq!(found["result"][0]["text"], "hook [redacted] [redacted]");
    github.call("fault", json!({ "operation": "issues/create", "drop": true })).await;
    let issue = json!({ "repositoryId": REPO_ID, "title": "A", "body": "" });
    replies.push(team.ann.approve(&team.ann.propose("propose_github_issue", issue).await).await.ok());

    by_token.fault("dns.records.create", json!({ "drop": true })).await;
    replies.push(team.ann.approve(&team.ann.propose(cloudflare::PROPOSE, cloudflare::create()).await).await.ok());
    by_token.disconnect(team).await;
    let by_oauth = oauth::connected(team, oauth::SHORT).await;
    oauth::assert_reads(&team.ann).await;
    replies.extend([by_oauth.view(team).await, team.operator.get(&format!("{}/plugins/github", team.base)).await.ok()]);

    let minted: Vec<String> = serde_json::from_value(github.call("tokens", json!({})).await).unwrap();
    let of_cloudflare = [cloudflare::TOKEN, "cf-client:", "cf-code-", "cf-access-", "cf-refresh-"];
    let parts = [app[0], app[1], app[2].lines().nth(3).unwrap()].into_iter().chain(of_cloudflare);
    (replies, parts.map(str::to_owned).chain(minted).collect())
}

fn token_of(caller: &Caller, header: &str) -> String {
    caller.headers[header].to_str().unwrap().rsplit([' ', '=']).next().unwrap().to_owned()
}

#[tokio::test(flavor = "multi_thread")]
async fn no_secret_reaches_a_log_an_error_a_chat_a_model_or_the_database() {
    let echo = WebServer::start(indiscreet_service);
    let variables = [&VARIABLES[..], &[("PIER_SEARCH_URL", &echo.url)]].concat();
    let team = Team::with(ScriptedModel::start(indiscreet_model), &variables).await;
    let (base, tenant) = plant(&team, &echo).await;

    let mut replies = mistakes(&team, &base, &echo).await;
    for person in [&team.ann, &tenant] {
        let failed = person.say("fail").await;
        assert_eq!(failed["error"]["code"], "model_key_refused", "{failed}");
        replies.extend([failed, person.say("my secret is MARKER-named-secret").await]);
    }
    let command = "env; cat .mcp.json ../.pi/agent/*.json; echo sk-MARK''ER-workspace";
    let shown = team.ann.call("bash", json!({ "command": command })).await;
    assert!(shown.to_string().contains("[redacted]"), "{shown}");
    replies.extend([shown, team.ann.call("web_search", json!({ "query": "rain" })).await]);

    let (of_builtins, credentials) = use_team_builtins(&team).await;
    replies.extend(of_builtins);

    team.telegram.fail("getUpdates", 1, Fault::DropBefore);
    team.telegram.fail("getUpdates", 1, Fault::Refuse(400, format!("no such bot as {}", BotApi::TOKEN)));
    for (said, answer) in [("keep MARKER-named-secret", "re: keep [redacted]"), ("fail", "HTTP 401")] {
        team.chat(&team.ann, said);
        team.hear(team.ann.telegram, answer);
    }
    for base in [&team.base, &base] {
        for route in ["audit", "builtins", "keys", "logs", "model", "plugins/status", "secrets", "telegram", "tokens"] {
            replies.push(team.operator.get(&format!("{base}/{route}")).await.ok());
        }
    }
    let doctor = finish(team.home.command(PIER).arg("doctor").envs(variables));
    team.kill();

    let sent = format!("{:?}", echo.requests().iter().map(|it| (&it.path, &it.headers)).collect::<Vec<_>>());
    for secret in ["MARKER-mcp-bearer", "MARKER-mcp-query", "MARKER-named-secret", "MARKER-search"] {
        assert!(sent.contains(secret), "{secret} was never used");
    }
    assert!(team.log().contains("/mcp?token=[redacted]"), "the server's words were never shown");
    let stored = ["pier.sqlite", "pier.sqlite-wal"].map(|name| team.home.path(".local/state/pier").join(name));
    let chat = team.telegram.messages(team.ann.telegram).into_iter().map(|message| message.source);
    let places = [
        ("the log", team.log()),
        ("a reply", json!(replies).to_string()),
        ("the chat", chat.collect()),
        ("a model request", team.home.model.requests().iter().map(|request| request.body.to_string()).collect()),
        ("the database", String::from_utf8_lossy(&stored.map(|file| std::fs::read(file).unwrap()).concat()).into()),
        ("the doctor's report", doctor.stdout + &doctor.stderr),
    ];
    let issued = [token_of(&team.ann.api, "authorization"), token_of(&team.operator, "cookie")];
    let bot_token = BotApi::TOKEN.split_once(':').unwrap().1;
    let mut leaks = std::collections::BTreeSet::new();
    for (place, text) in &places {
        assert!(!text.is_empty(), "{place}");
        let text = text.to_ascii_lowercase();
        let planted = ["MARKER", PASSWORD, ScriptedModel::API_KEY, bot_token];
        for secret in planted.into_iter().chain(issued.iter().chain(&credentials).map(String::as_str)) {
            let found = text.match_indices(&secret.to_ascii_lowercase()).map(|(at, _)| &text[at..]).collect::<Vec<_>>();
            leaks.extend(found.into_iter().map(|rest| format!("{place}: {rest:.30}")));
        }
    }
    assert!(leaks.is_empty(), "{leaks:#?}");
}
