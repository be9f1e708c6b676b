//! `pier backup` beside a busy service, and the manual's steps to restore it.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use pier_testkit::{Postgres, ScriptedModel, eventually};
use serde_json::json;

use crate::home::{Home, PIER, Ran, finish, repository};
use crate::team::{Person, Team, Tenant, obedient};

const DATA: &str = ".local/state/pier";
const PASSWORD: &str = "p@ss word-0123456789";

fn back_up(home: &Home, folder: &str, variables: &[(&str, &str)]) -> Ran {
    finish(home.command(PIER).args(["backup", folder]).envs(variables.iter().copied()))
}

/// Runs the manual's block of commands that holds `words`.
fn follow_manual(home: &Home, words: &str, variables: &[(&str, &str)]) {
    let manual = fs::read_to_string(repository("docs/operations.md")).unwrap();
    let block = manual.split("```").filter_map(|block| block.strip_prefix("sh")).find(|block| block.contains(words));
    let mut shell = home.command("sh");
    shell.args(["-ec", block.unwrap()]).env("BACKUP", home.path("work/backup")).env("PI_DATA_DIR", home.path(DATA));
    let ran = finish(shell.envs(variables.iter().copied()));
    assert_eq!(ran.status, Some(0), "{ran:?}");
}

/// It has a key, a file, and a pinned plugin that imports another file and is registered through a link.
async fn furnished_tenant(team: &Team) -> Tenant {
    let tenant = team.tenant("other").await;
    let template = include_str!("../pier/fixtures/one-tool.txt");
    let plugin = template.replace("PREAMBLE", "import { word } from './word.ts';").replace("NAME", "say");
    team.home.write("plugins/v1/main.ts", &plugin.replace("EXPRESSION", "word"));
    team.home.write("plugins/v1/word.ts", "export const word = 'pinned';");
    symlink("v1", team.home.path("plugins/current")).unwrap();
    let path = team.home.path("plugins/current/main.ts");
    let entry = json!({ "id": "words", "version": "1", "path": path, "tools": ["say"], "enabled": true });
    let plugins = json!({ "revision": 0, "value": { "plugins": [entry], "coreTools": true } });
    team.operator.put(&format!("{}/plugins", tenant.base), plugins).await.ok();
    tenant.ann.call("write", json!({ "path": "notes/plan.txt", "content": "the plan" })).await;
    tenant
}

/// `variables` name the database. `replace_database` runs once the data folder is back.
async fn back_up_under_load_and_restore(variables: &[(&str, &str)], replace_database: impl FnOnce(&Home)) -> Team {
    let team = Team::with(ScriptedModel::start(obedient), variables).await;
    let tenant = furnished_tenant(&team).await;
    let (answered, stop) = (Arc::new(Mutex::new(Vec::new())), Arc::new(AtomicBool::new(false)));
    let keep_busy = |person: &Person| {
        let (person, answered, stop) = (person.clone(), answered.clone(), stop.clone());
        tokio::spawn(async move {
            while !stop.load(Ordering::Relaxed) {
                let request = json!({ "prompt": "hello", "thread": person.thread(), "wait": true });
                let run = person.api.post("/api/v1/runs", request).await.ok();
                answered.lock().push(run);
            }
        })
    };
    let load = [&team.ann, &team.ann, &team.bob, &team.bob].map(keep_busy);
    let before = eventually("some load", async || Some(answered.lock().clone()).filter(|runs| runs.len() >= 12)).await;

    let ran = tokio::task::block_in_place(|| back_up(&team.home, "backup", variables));

    assert!(ran.answer().contains("1 registered plugin.\nIt holds secret.key"), "{ran:?}");
    stop.store(true, Ordering::Relaxed);
    for task in load {
        task.await.unwrap();
    }
    let later = team.ann.say("after the backup").await;
    team.kill();
    for lost in [DATA, "plugins"] {
        fs::remove_dir_all(team.home.path(lost)).unwrap();
    }
    follow_manual(&team.home, "$BACKUP/data", &[]);
    replace_database(&team.home);
    team.restart().await;

    let get = async |run: &serde_json::Value| {
        team.ann.api.get(&format!("/api/v1/runs/{}?wait=true", run["id"].as_str().unwrap())).await
    };
    for run in &before {
        assert_eq!(&get(run).await.ok(), run);
    }
    assert_eq!(get(&later).await.status, 404);
    // Those that were under way are finished now, and no thread has half of one.
    for person in [&team.ann, &team.bob] {
        assert_eq!(person.say("again").await["text"], "re: again");
        let runs = team.ann.api.get(&format!("/api/v1/runs?thread={}&limit=500", person.thread())).await.ok();
        assert!(runs["items"].as_array().unwrap().iter().all(|run| run["state"] == "completed"), "{runs}");
    }
    assert_eq!(tenant.ann.call("say", json!({})).await, "pinned");
    assert_eq!(tenant.ann.call("read", json!({ "path": "notes/plan.txt" })).await, "the plan");
    assert_eq!(team.home.model.requests().pop().unwrap().headers["x-api-key"], ScriptedModel::API_KEY);
    team
}

#[tokio::test(flavor = "multi_thread")]
async fn a_busy_service_on_sqlite_is_restored_whole() {
    let team = back_up_under_load_and_restore(&[], |_| {}).await;

    assert!(team.home.path(DATA).join("pier.sqlite-wal").exists());
    for path in ["", "data", "data/pier.sqlite", "data/secret.key"] {
        assert_eq!(team.home.path("work/backup").join(path).metadata().unwrap().permissions().mode() & 0o077, 0);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_busy_service_on_postgresql_is_restored_whole_and_no_command_line_has_its_password() {
    let server = Postgres::start().unwrap();
    let sql = |sql: &str| assert!(Command::new("psql").args([&server.url(), "-qXc", sql]).status().unwrap().success());
    sql(&format!("CREATE ROLE service LOGIN PASSWORD '{PASSWORD}'"));
    sql("CREATE DATABASE pier OWNER service");
    server.write("pg_hba.conf", b"local all service scram-sha-256\nlocal all all trust\n").unwrap();
    server.stop().and_then(|()| server.resume()).unwrap();
    let (host, spy) = (server.folder().to_str().unwrap(), tempfile::tempdir().unwrap());
    let url = format!("postgresql://service:p%40ss%20word-0123456789@/pier?host={host}");
    let script = "#!/bin/sh\necho \"$@\" > \"$0.arguments\"\nPATH=${PATH#*:} exec pg_dump \"$@\"\n";
    fs::write(spy.path().join("pg_dump"), script).unwrap();
    fs::set_permissions(spy.path().join("pg_dump"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", spy.path().display(), std::env::var("PATH").unwrap());
    let variables = [("PIER_DATABASE_URL", &*url), ("PATH", &path), ("PGDATABASE", "postgres")];

    let team = back_up_under_load_and_restore(&variables, |home| {
        sql("DROP DATABASE pier WITH (FORCE)");
        sql("CREATE DATABASE pier OWNER service");
        let login = [("PGHOST", host), ("PGUSER", "service"), ("PGPASSWORD", PASSWORD), ("PATH", &path)];
        follow_manual(home, "pg_restore", &login);
    })
    .await;

    let arguments = fs::read_to_string(spy.path().join("pg_dump.arguments")).unwrap();
    assert!(arguments.contains("--format") && !arguments.contains("0123456789"), "{arguments}");
    let without_client = back_up(&team.home, "second", &[variables[0], ("PATH", "/nowhere")]);
    assert!(without_client.failure().starts_with("cannot run pg_dump"), "{without_client:?}");
    assert_eq!(team.home.path("work").read_dir().unwrap().count(), 1, "a failed backup leaves nothing");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_replaces_nothing_follows_no_tenant_s_link_and_says_what_it_lacks() {
    let key = [("PIER_SECRET_KEY", "a-key-of-more-than-thirty-two-characters")];
    let team = Team::with(ScriptedModel::start(obedient), &key).await;
    let (home, tenant) = (&team.home, furnished_tenant(&team).await);
    let folder = format!("workspaces/{}", tenant.id);
    symlink(home.path(".pi"), home.path(&format!("{DATA}/{folder}/work/link"))).unwrap();
    home.write(&format!("{DATA}/{folder}/cache/index"), "made again");

    assert!(back_up(home, "first", &key).answer().contains("It does not hold PIER_SECRET_KEY"));
    assert!(home.path(&format!("work/first/data/{folder}/work/link")).is_symlink());
    assert!(!home.path(&format!("work/first/data/{folder}/cache")).exists());

    let inside = format!("../{DATA}/copy");
    for (folder, cause) in [("first", "it exists"), (&inside, "inside the data folder"), ("a/b", "the folder above")] {
        assert!(back_up(home, folder, &key).failure().contains(cause), "{folder}");
    }
    assert!(back_up(home, "none", &[("PI_DATA_DIR", "~/elsewhere")]).failure().starts_with("there is no database"));

    home.write("plugins/v1/word.ts", "export const word = 'edited';");
    let ran = back_up(home, "second", &[]);
    let gaps = ["set up with another key", "the plugin words in", "not what was pinned"];
    assert!(ran.status == Some(3) && gaps.iter().all(|gap| ran.stderr.contains(gap)), "{ran:?}");
    assert!(home.path("work/second/data/pier.sqlite").exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn the_doctor_finds_a_lost_key_and_changed_code_in_a_live_service() {
    let team = Team::start().await;
    furnished_tenant(&team).await;
    let doctor = || finish(team.home.command(PIER).arg("doctor"));
    let well = doctor();
    assert!(well.answer().contains("secret.key fits") && well.stdout.contains("has its pinned code"), "{well:?}");

    fs::remove_file(team.home.path(DATA).join("secret.key")).unwrap();
    team.home.write("plugins/v1/word.ts", "export const word = 'edited';");

    let ill = doctor();
    assert!(ill.stdout.contains("another key") && ill.stdout.contains("not what was pinned"), "{ill:?}");
    assert_eq!((ill.status, ill.stderr.as_str()), (Some(1), "pier: 2 checks failed\n"));
    assert!(!team.home.path(DATA).join("secret.key").exists());
}
