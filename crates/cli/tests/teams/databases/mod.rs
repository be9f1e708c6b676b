//! The databases that releases have written, which every later version must read. `scripts/freeze-database` adds one.

mod filling;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pier_store::Store;
use pier_testkit::{ScriptedModel, Turn};
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::home::repository;
use crate::team::{Team, obedient};

// The frozen databases depend on these four, so they never change.
const SECRET_KEY: (&str, &str) = ("PIER_SECRET_KEY", "the-key-of-the-frozen-databases-0123456789");
const OPERATOR: (&str, &str) = ("first", "the password of the frozen databases");
const THREAD: &str = "kept";
const PROMPT: &str = "Remember «é» and 🦀";

fn texts(database: &Connection, sql: &str) -> Vec<String> {
    database.prepare(sql).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

/// By table.
fn row_counts(file: &Path) -> BTreeMap<String, i64> {
    let database = Connection::open(file).unwrap();
    assert_eq!(texts(&database, "PRAGMA integrity_check"), ["ok"]);
    assert_eq!(texts(&database, "PRAGMA foreign_key_check"), [""; 0]);
    let count = |table: String| {
        let rows = database.query_row(&format!("SELECT COUNT(*) FROM {table}"), [], |row| row.get(0)).unwrap();
        (table, rows)
    };
    texts(&database, "SELECT name FROM sqlite_schema WHERE type = 'table'").into_iter().map(count).collect()
}

fn frozen() -> Vec<PathBuf> {
    let files = std::fs::read_dir(repository("crates/cli/tests/teams/databases")).unwrap();
    files
        .map(|file| file.unwrap().path())
        .filter(|file| file.extension().is_some_and(|kind| kind == "sqlite"))
        .collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn every_release_s_database_is_migrated_read_whole_and_used() {
    assert!(!frozen().is_empty());
    for original in frozen() {
        let team = Team::with(ScriptedModel::start(obedient), &[SECRET_KEY]).await;
        let data = team.home.path(".local/state/pier");
        team.kill();
        std::fs::remove_dir_all(&data).and_then(|()| std::fs::create_dir(&data)).unwrap();
        let file = data.join("pier.sqlite");
        std::fs::write(&file, std::fs::read(&original).unwrap()).unwrap();

        let before = row_counts(&file);
        drop(Store::open(&data).unwrap());
        let after = row_counts(&file);
        assert!(before.iter().all(|(table, rows)| after.get(table) == Some(rows)), "{before:?} became {after:?}");

        team.restart().await;
        read_and_use(&team, &before).await;
    }
}

async fn read_and_use(team: &Team, rows: &BTreeMap<String, i64>) {
    let login = team.stranger.post("/api/admin/login", json!({ "name": OPERATOR.0, "password": OPERATOR.1 })).await;
    let (operator, mut seen) = (team.stranger.logged_in(login), BTreeMap::<&str, i64>::new());
    for workspace in operator.get("/api/admin/workspaces").await.ok().as_array().unwrap() {
        let id = workspace["id"].as_str().unwrap();
        let member = operator.with("x-pier-workspace", id);
        let get = async |path: String| member.get(&path).await.ok();
        let mut count = |table, list: &Value| *seen.entry(table).or_default() += list.as_array().unwrap().len() as i64;
        for route in ["builtins", "keys", "logs", "model", "plugins", "secrets", "settings", "skills", "telegram"] {
            get(format!("/api/admin/workspaces/{id}/{route}")).await;
        }
        for (table, route) in [("members", "members"), ("api_tokens", "tokens"), ("audit", "audit?limit=200")] {
            count(table, &get(format!("/api/admin/workspaces/{id}/{route}")).await);
        }
        count("actions", &get("/api/v1/actions".into()).await["items"]);
        let (threads, runs) = (get("/api/v1/threads".into()).await, get("/api/v1/runs".into()).await);
        count("threads", &threads["items"]);
        count("runs", &runs["items"]);
        for thread in threads["items"].as_array().unwrap() {
            let name = thread["name"].as_str().unwrap();
            count("entries", &get(format!("/api/v1/threads/{name}/history?limit=500")).await["entries"]);
        }
        for run in runs["items"].as_array().unwrap() {
            get(format!("/api/v1/runs/{}/requests", run["id"].as_str().unwrap())).await;
        }
        get("/api/v1/usage?scope=workspace&period=retained".into()).await;
    }
    assert!(seen.iter().all(|(table, seen)| *seen >= rows[*table]), "{seen:?} of {rows:?}");

    let request = json!({ "prompt": "and now?", "thread": THREAD, "wait": true });
    let run = operator.with("x-pier-workspace", &team.id).post("/api/v1/runs", request).await.ok();
    assert_eq!(run["state"], "completed", "{run}");
    let has_history = |turns: &[Turn]| matches!(&turns[0], Turn::User(text) if text.contains(PROMPT));
    assert!(team.home.model.requests().iter().any(|request| has_history(&request.turns)));
    // The bot answers only if its sealed token still opens.
    team.chat(&team.ann, "still there?");
    team.hear(team.ann.telegram, "re: still there?");
}
