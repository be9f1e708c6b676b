use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use serde_json::json;

use crate::fixture::{Fixture, KEY, edit, text};

const PEM: &str = "-----BEGIN-----\nQQQQQQQQQQ\nWWWWWWWWWW\n-----END-----";

async fn assert_refused(fixture: &Fixture, paths: &[&str]) {
    for path in paths {
        for error in fixture.errors_of_file_tools(path).await {
            assert!(error.starts_with("Access denied"), "{path}: {error}");
        }
    }
}

#[tokio::test]
async fn private_files_are_refused_however_they_are_spelled() {
    let fixture = Fixture::new().await;
    let private = ["../data/deep/pier.db", "../.pi/agent/auth.json", "../pier.env"];
    for (index, name) in private.into_iter().enumerate() {
        fixture.put(name, "old");
        symlink(name, fixture.path(&format!("soft{index}"))).unwrap();
        fs::hard_link(fixture.path(name), fixture.path(&format!("hard{index}"))).unwrap();
    }
    symlink("../data/deep", fixture.path("folder")).unwrap();
    symlink("folder/../../pier.env", fixture.path("climbing")).unwrap();
    symlink("../pier.env", fixture.path("it\u{2019}s")).unwrap();
    let url = format!("file://{}/pier%2Eenv", fixture.paths.home.display());

    assert_refused(&fixture, &private).await;
    assert_refused(&fixture, &["soft0", "soft1", "soft2", "hard0", "hard1", "hard2", "climbing", &url]).await;
    assert_refused(&fixture, &["~/pier.env", "none/../../pier.env", "folder/pier.db", "folder/new/file"]).await;
    assert!(fixture.error("read", json!({ "path": "it's" })).await.starts_with("Access denied"));
    assert_eq!(private.map(|name| fixture.get(name)), ["old"; 3]);

    for neighbour in ["../data-2/file", "../.pi/agent/settings.json"] {
        fixture.ok("write", json!({ "path": neighbour, "content": "fine" })).await;
    }
}

#[tokio::test]
async fn private_files_cannot_be_created() {
    let fixture = Fixture::new().await;
    symlink("../.pi/agent/auth.json", fixture.path("dangling")).unwrap();
    symlink("elsewhere", fixture.path("../data")).unwrap();
    assert_refused(&fixture, &["dangling", "~/pier.env", "~/data/new", "~/elsewhere/new"]).await;
    assert!(!fixture.path("../.pi").exists());
}

#[tokio::test]
async fn process_entries_and_circles_of_links_are_refused() {
    let fixture = Fixture::new().await;
    fixture.put("plain", "old");
    let open = fs::File::open(fixture.path("plain")).unwrap();
    let descriptor = format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&open));
    symlink("/proc/self", fixture.path("me")).unwrap();
    let through_root = format!("/proc/self/root{}", fixture.path("plain").display());
    assert_refused(&fixture, &["/proc/self/environ", "me/environ", &descriptor, &through_root]).await;

    symlink("circle", fixture.path("circle")).unwrap();
    assert!(fixture.error("read", json!({ "path": "circle" })).await.starts_with("ELOOP"));
}

#[tokio::test]
async fn a_command_gets_no_key_from_the_environment_or_a_profile() {
    let fixture = Fixture::new().await;
    for profile in ["../.bash_profile", "../.bashrc"] {
        fixture.put(profile, "export FROM_PROFILE=1");
    }
    let printed = fixture.ok("bash", json!({ "command": "env; true" })).await;
    assert!(printed.contains("PI_WORKDIR="), "{printed}");
    for name in ["TEST_API_KEY", "FROM_PROFILE", "BASH_ENV", "CARGO_MANIFEST_DIR"] {
        assert!(!printed.contains(name), "{name} is in {printed}");
    }
}

#[tokio::test]
async fn no_cut_of_a_commands_output_leaves_part_of_a_secret() {
    let fixture = Fixture::new().await;
    fixture.secrets.add(PEM);
    for unit in [KEY.to_owned(), format!("{PEM}\n")] {
        fixture.put("keys", unit.repeat(120_000));
        let output = fixture.call("bash", json!({ "command": "cat keys" })).await;
        let log = output.details.as_ref().unwrap()["fullOutputPath"].as_str().unwrap();
        assert_eq!(fs::metadata(log).unwrap().mode() & 0o777, 0o600);
        assert!(fs::read_to_string(log).unwrap() == fixture.secrets.redact(&unit).repeat(120_000));
        let everything = json!(output).to_string();
        assert!(["sk-t", "GHJKL", "QQQQ", "WWWW"].iter().all(|part| !everything.contains(part)));
    }
}

#[tokio::test]
async fn no_page_of_a_file_shows_part_of_a_secret() {
    let fixture = Fixture::new().await;
    fixture.secrets.add(PEM);
    fixture.put("f", format!("first\n{PEM}\nlast"));
    let mut lines = Vec::new();
    for offset in 1..=6 {
        let page = fixture.ok("read", json!({ "path": "f", "offset": offset, "limit": 1 })).await;
        lines.push(page.lines().next().unwrap().to_owned());
    }
    assert_eq!(lines, ["first", "[redacted]", "[redacted]", "[redacted]", "[redacted]", "last"]);

    fixture.put("long", "line\n".repeat(1998) + PEM);
    let output = fixture.call("read", json!({ "path": "long" })).await;
    assert!(text(&output).contains("line\n[redacted]\n\n[Showing lines 1-2000 of 2002."));
    assert!(!json!(output).to_string().contains("QQQQ"));
}

#[tokio::test]
async fn the_diff_of_an_edit_shows_no_line_of_a_secret() {
    let fixture = Fixture::new().await;
    fixture.secrets.add(PEM);
    fixture.put("f", format!("old\n{PEM}\n"));
    let output = fixture.call("edit", edit("f", "old", "new")).await;
    assert_eq!(output.details.unwrap()["diff"], "-1 old\n+1 new\n 2 [redacted]");
    assert_eq!(fixture.get("f"), format!("new\n{PEM}\n"));
}

#[tokio::test]
async fn a_file_that_was_read_masked_cannot_be_written_back_over_its_secret() {
    let fixture = Fixture::new().await;
    // The key lies across two of the pieces in which the file is searched.
    let old = format!("{}\nKEY={KEY}\n", "#".repeat((1 << 20) - 10));
    fixture.put("f", &old);
    let page = fixture.ok("read", json!({ "path": "f", "offset": 2 })).await;
    assert!(page.starts_with("KEY=[redacted]\n") && page.contains("stands for a secret"), "{page}");

    let masked = json!({ "path": "f", "content": "KEY=[redacted]\n" });
    assert!(fixture.error("write", masked.clone()).await.starts_with("Did not write f"));
    assert!(fixture.get("f") == old);

    fixture.ok("write", json!({ "path": "f", "content": "KEY=\n" })).await;
    fixture.ok("write", masked).await;
}
