//! `pier doctor`. The tests of backups cover it beside a live service.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use pier_testkit::{Answer, Postgres};

use crate::home::{Home, PIER, Ran, finish, repository};

type Variables<'a> = &'a [(&'a str, &'a str)];

fn doctor(home: &Home, variables: Variables) -> Ran {
    let mut command = home.command(PIER);
    finish(command.arg("doctor").env("PATH", std::env::var_os("PATH").unwrap()).envs(variables.iter().copied()))
}

/// Asserts that a finding starts with `start`, holds `words`, and comes with a fix.
#[track_caller]
fn assert_finds(ran: &Ran, start: &str, words: &str) {
    let squeezed = ran.stdout.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    let findings = squeezed.replace("\n ", " ");
    let is_it = |line: &str| line.starts_with(start) && line.contains(words) && line.contains(" Fix: ");
    assert!(findings.lines().any(is_it), "no {start} with {words}:\n{}", ran.stdout);
    assert!(!ran.stdout.contains("MARKER"), "{}", ran.stdout);
}

/// Without SQLite's index of its log, which every reader rebuilds.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut all = BTreeMap::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        all.extend(if path.is_dir() { contents(&path) } else { BTreeMap::new() });
        all.insert(
            path.clone(),
            fs::read(&path).ok().filter(|_| !path.ends_with("pier.sqlite-shm")).unwrap_or_default(),
        );
    }
    all
}

#[test]
fn it_changes_nothing_and_asks_no_provider_before_or_after_a_first_run() {
    let home = Home::new([Answer::text("done")]);
    home.write("work/.mcp.json", r#"{"mcpServers": {"s": {"command": "touch", "args": ["started"]}}}"#);
    home.write("work/eager.ts", "import fs from 'fs'; export default () => fs.writeFileSync('made', '');");
    let plugins = format!("mcp,skills,./eager.ts,{}", repository("examples/word-count.ts"));

    for (requests, database) in ["will be set up on first use", "is readable"].into_iter().enumerate() {
        let before = contents(&home.path(""));
        let ran = doctor(&home, &[("PI_PLUGINS", &plugins)]);

        for words in ["has a key in models.json", "can confine", "Node v", database, "mcp is set up", "count.ts loads"]
        {
            assert!(ran.answer().contains(words), "{words}: {ran:#?}");
        }
        assert_finds(&ran, "warn plugins", "eager.ts cannot be tried confined");
        assert!(contents(&home.path("")) == before, "{:#?}", contents(&home.path("")).keys());
        assert_eq!(home.model.requests().len(), requests);
        if requests == 0 {
            home.run(&["go"]).answer();
        }
    }
}

#[test]
fn each_fault_is_named_with_its_fix_and_fails_the_command() {
    let home = Home::new([]);
    home.write("work/broken.ts", "const broken = ;");
    home.write("work/sockets.ts", "import 'node:dgram'; export default () => {};");
    home.write("work/rude.ts", "export default () => { throw new Error(process.env.OWN_TOKEN) };");
    home.write("work/.mcp.json", r#"{"mcpServers": {"s": {"url": "http://127.0.0.1/${UNSET}"}}}"#);
    home.write("damaged/pier.sqlite", &"not a database".repeat(100));
    let unreachable = format!("postgresql://pier:MARKER-password@/pier?host={}", home.path("work").display());
    let cases: &[(Variables, &str, &str)] = &[
        (&[("PIER_RUN_BUDGET_USD", "$5")], "settings", "PIER_RUN_BUDGET_USD"),
        (&[("PI_MODEL", "openai/gpt-5.4")], "keys", "set OPENAI_API_KEY"),
        (&[("PI_MODEL", "openai/gpt-5.4"), ("OPENAI_API_KEY", "sk-MARKER\u{1}0123")], "keys", "openai"),
        (&[("TELEGRAM_BOT_TOKEN", "MARKER-token")], "keys", "TELEGRAM_BOT_TOKEN"),
        (&[("PI_DATA_DIR", "~/damaged")], "database", "not a database"),
        (&[("PI_DATA_DIR", "~/work/broken.ts/data")], "database", "is not a folder"),
        (&[("PIER_DATABASE_URL", &unreachable)], "database", "cannot reach"),
        (&[("PIER_SECRET_KEY", "MARKER-short")], "database", "at least 32"),
        (&[("PI_PLUGINS", "serch")], "plugins", "not a built-in"),
        (&[("PI_PLUGINS", "search")], "plugins", "TAVILY_API_KEY"),
        (&[("PI_PLUGINS", "mcp")], "plugins", "UNSET"),
        (&[("PI_PLUGINS", "./broken.ts")], "plugins", "broken.ts:1:"),
        (&[("PI_PLUGINS", "./rude.ts"), ("OWN_TOKEN", "MARKER-own")], "plugins", "[redacted]"),
        (&[("PI_PLUGINS", "./sockets.ts"), ("PATH", "/nowhere")], "plugins", "needs Node"),
        (&[("PI_EXTENSIONS_FILE", "none.json")], "plugins", "no such file"),
    ];
    for (variables, subject, words) in cases {
        let ran = doctor(&home, variables);

        assert_finds(&ran, &format!("FAIL {subject}"), words);
        assert_eq!(ran.status, Some(1));
    }
}

#[test]
fn what_is_unsafe_or_optional_is_only_a_warning() {
    let home = Home::new([]);
    home.write(".pi/agent/auth.json", "{}");
    fs::set_permissions(home.path(".pi/agent/auth.json"), PermissionsExt::from_mode(0o644)).unwrap();

    let ran = doctor(&home, &[("PATH", "/nowhere"), ("PIER_SHELL", "open"), ("PIER_API_TOKEN", "MARKER")]);

    assert_eq!(ran.status, Some(0), "{ran:#?}");
    assert_finds(&ran, "warn keys", "chmod go= ");
    assert_finds(&ran, "warn keys", "PIER_API_TOKEN is short");
    assert_finds(&ran, "warn confinement", "PIER_SHELL");
    assert_finds(&ran, "warn node", "no working node");
}

#[test]
fn postgresql_is_judged_and_not_migrated() {
    let (home, server) = (Home::new([]), Postgres::start().unwrap());
    let sql = |sql: &str| finish(std::process::Command::new("psql").args([&server.url(), "-XAtc", sql])).stdout;
    let examine = |url: &str| doctor(&home, &[("PIER_DATABASE_URL", url)]);

    assert!(examine(&server.url()).answer().contains("PostgreSQL will be set up on first use"));
    assert_eq!(sql("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"), "0\n");

    sql("CREATE ROLE guest LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC");
    assert_finds(&examine(&server.url().replace("user=pier", "user=guest")), "FAIL database", "make tables");
    sql("CREATE TABLE schema_versions AS SELECT 999::bigint AS version");
    assert_finds(&examine(&server.url()), "FAIL database", "newer Pier");
}
