//! Uses the product until every table has a row. With `PIER_FREEZE_TO`, the database is kept as that file.

use std::path::Path;

use pier_testkit::{Answer, ScriptedModel, Seen, Turn, eventually};
use rusqlite::Connection;
use serde_json::json;

use super::{OPERATOR, PROMPT, SECRET_KEY, THREAD, row_counts, texts};
use crate::caller::PASSWORD;
use crate::github::{GithubStandIn, REPO_ID};
use crate::home::{PIER, finish, repository};
use crate::team::{Team, obedient};

/// Only PostgreSQL has rows in it.
const UNFILLED: [&str; 1] = ["processes"];
const NEUTRAL_HOME: &str = "/home/me";
const NOTING: &str = "export default (pi) => pi.on('agent_end', () =>
    pi.sendMessage({ customType: 'note', content: 'For later' }, { deliverAs: 'nextTurn' }))";

fn model(request: &Seen) -> Answer {
    let fails = request.turns.iter().any(|turn| *turn == Turn::User("fail".into()));
    if fails { Answer::error(400, "refused") } else { obedient(request) }
}

async fn use_the_default_workspace(team: &Team, github: &GithubStandIn) {
    let Team { operator, base, ann, bob, .. } = team;
    let put = async |route: &str, body| operator.put(&format!("{base}/{route}"), body).await.ok();
    put("settings", json!({ "revision": 0, "value": { "runBudgetUsd": 5 } })).await;
    put("secrets/NOTES_TOKEN", json!({ "value": "a-secret-of-the-workspace" })).await;
    put("builtins", json!({ "revision": 0, "value": { "reminders": { "enabled": true } } })).await;
    let draft = json!({ "name": "Releases", "description": "How to release", "body": "Tag it." });
    let skill = operator.post(&format!("{base}/skills"), json!({ "slug": "releases", "draft": draft })).await.ok();
    operator.post(&format!("{base}/skills/releases/versions"), json!({ "revision": skill["revision"] })).await.ok();
    let skill = operator.get(&format!("{base}/skills/releases")).await.ok();
    put("skills/releases/state", json!({ "revision": skill["revision"], "state": "enabled" })).await;
    github.connect(team).await;
    operator.post(&format!("{base}/plugins/github/manifest"), json!({ "webUrl": github.web_url })).await.ok();

    let request = json!({ "prompt": PROMPT, "thread": THREAD, "requestId": "first", "wait": true });
    ann.api.post("/api/v1/runs", request).await.ok();
    ann.call("remind", json!({ "op": "add", "text": "Renew the domain", "in": 500_000 })).await;
    let issue = json!({ "repositoryId": REPO_ID, "title": "A crash", "body": "On empty input." });
    assert_eq!(ann.approve(&ann.propose("propose_github_issue", issue).await).await.ok()["state"], "succeeded");
    assert_eq!(bob.say("fail").await["state"], "failed");
    team.chat(ann, "hello");
    team.hear(ann.telegram, "re: hello");
    eventually("a line in the log", async || operator.get(&format!("{base}/logs")).await.ok()["items"].get(0).cloned())
        .await;
}

/// Leaves a message for a thread's next run, and a run inside a pinned plugin's tool, waiting for an answer.
async fn use_a_tenant(team: &Team) {
    let tenant = team.tenant("other").await;
    team.home.write("plugins/asking.ts", include_str!("../../pier/fixtures/asking.ts"));
    std::fs::create_dir_all(team.home.path(&format!(".local/state/pier/workspaces/{}/work", tenant.id))).unwrap();
    team.home.write("plugins/noting.ts", NOTING);
    let entry = |id: &str, tools: &[&str]| {
        let path = team.home.path(&format!("plugins/{id}.ts"));
        json!({ "id": id, "version": "1", "path": path, "tools": tools, "enabled": true, "execution": "trusted" })
    };
    let plugins = json!({ "revision": 0, "value": { "plugins": [entry("asking", &["count"]), entry("noting", &[])] } });
    team.operator.put(&format!("{}/plugins", tenant.base), plugins).await.ok();
    tenant.ann.say("hello").await;
    let run = tenant.ann.api.post("/api/v1/runs", json!({ "prompt": "call count {}", "questions": true })).await.id();
    let path = format!("/api/v1/runs/{run}");
    eventually("a question", async || tenant.ann.api.get(&path).await.ok()["questions"].get(0).cloned()).await;
}

/// The one change that is not the product's own.
fn rename_home(file: &Path, home: &str) {
    let database = Connection::open(file).unwrap();
    let updates = "SELECT format('UPDATE %s SET \"%w\" = replace(\"%w\", ?1, ?2) WHERE instr(\"%w\", ?1)',
            t.name, c.name, c.name, c.name)
        FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.type = 'TEXT'";
    for update in texts(&database, updates) {
        database.execute(&update, [home, NEUTRAL_HOME]).unwrap();
    }
    database.execute_batch("VACUUM").unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn the_product_fills_every_table() {
    let team = Team::with(ScriptedModel::start(model), &[SECRET_KEY, ("PI_TIMEZONE", "UTC")]).await;
    let github = GithubStandIn::start().await;
    use_the_default_workspace(&team, &github).await;
    use_a_tenant(&team).await;
    team.operator.put("/api/admin/password", json!({ "current": PASSWORD, "new": OPERATOR.1 })).await.ok();
    team.stranger.post("/api/admin/login", json!({ "name": "nobody", "password": "not the password" })).await;

    finish(team.home.command(PIER).args(["backup", "backup"]).envs([SECRET_KEY])).answer();

    let (file, home) = (team.home.path("work/backup/data/pier.sqlite"), team.home.path(""));
    let home = home.to_str().unwrap().trim_end_matches('/');
    rename_home(&file, home);
    let empty: Vec<_> = row_counts(&file).into_iter().filter(|(_, rows)| *rows == 0).map(|(table, _)| table).collect();
    assert_eq!(empty, UNFILLED);
    let bytes = std::fs::read(&file).unwrap();
    let text = String::from_utf8_lossy(&bytes);
    assert!(text.contains(NEUTRAL_HOME) && !text.contains(home) && !text.contains(&repository("")));
    if let Some(kept) = std::env::var_os("PIER_FREEZE_TO") {
        std::fs::write(kept, &bytes).unwrap();
    }
}
