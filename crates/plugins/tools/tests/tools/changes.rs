use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use futures_util::future::join_all;
use serde_json::json;

use crate::fixture::{Fixture, alone, attach, edit, invocation, text};

fn names(fixture: &Fixture) -> Vec<String> {
    let entries = fs::read_dir(&fixture.paths.workdir).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[tokio::test]
async fn a_fuzzy_edit_leaves_the_rest_of_its_line_alone() {
    let fixture = Fixture::new().await;
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        let pieces = ["\u{201c}", "\u{fb01}", "e\u{301}", " \r\n", "\t\n", "\r", "\u{a0}", "x", "\u{2026}", "²"];
        let mut filler = || (0..rng.usize(..8)).map(|_| rng.choice(pieces).unwrap()).collect::<String>();
        let (before, after) = (filler(), filler());
        fixture.put("f", format!("{before}<it\u{2019}s  \r\nhere>{after}"));
        fixture.ok("edit", edit("f", "<it's\nhere>", "NEW")).await;
        assert_eq!(fixture.get("f"), format!("{before}NEW{after}"));
    }
}

#[tokio::test]
async fn an_edit_that_cannot_be_made_changes_nothing() {
    let fixture = Fixture::new().await;
    fixture.put("latin", b"caf\xe9 old");
    assert!(fixture.error("edit", edit("latin", "old", "new")).await.contains("not UTF-8"));
    assert_eq!(fs::read(fixture.path("latin")).unwrap(), b"caf\xe9 old");

    fixture.put("f", "a b");
    assert!(fixture.error("edit", edit("f", "a", "a")).await.starts_with("No changes made to f."));
    assert!(fixture.error("edit", edit("f", "\t", "x")).await.starts_with("Could not find"));
    assert_eq!(fixture.get("f"), "a b");

    File::create(fixture.path("huge")).unwrap().set_len(1 << 32).unwrap();
    assert!(fixture.error("edit", edit("huge", "a", "b")).await.contains("larger than 32.0MB"));
}

#[tokio::test]
async fn a_change_keeps_mode_attributes_and_links() {
    let fixture = Fixture::new().await;
    fixture.put("script", "old");
    fs::set_permissions(fixture.path("script"), Permissions::from_mode(0o751)).unwrap();
    symlink("script", fixture.path("soft")).unwrap();
    let labelled = rustix::fs::setxattr(fixture.path("script"), "user.tag", b"x", rustix::fs::XattrFlags::empty());
    fixture.ok("edit", edit("soft", "old", "new")).await;
    assert_eq!(fixture.get("script"), "new");
    assert_eq!(fixture.path("script").metadata().unwrap().mode() & 0o7777, 0o751);
    assert_eq!(rustix::fs::getxattr(fixture.path("script"), "user.tag", &mut [0; 8]).is_ok(), labelled.is_ok());

    fs::hard_link(fixture.path("script"), fixture.path("hard")).unwrap();
    for content in ["much longer", "x"] {
        fixture.ok("write", json!({ "path": "hard", "content": content })).await;
        assert_eq!(fixture.get("script"), content);
    }

    symlink("later", fixture.path("dangling")).unwrap();
    fixture.ok("write", json!({ "path": "dangling", "content": "made" })).await;
    assert_eq!(fixture.get("later"), "made");
    assert_eq!(names(&fixture), ["dangling", "hard", "later", "script", "soft"]);
}

#[tokio::test]
async fn running_out_of_space_keeps_the_old_content() {
    alone("trap '' XFSZ; ulimit -f 16", async {
        let fixture = Fixture::new().await;
        fixture.put("single", "old");
        fixture.put("linked", "old");
        fs::hard_link(fixture.path("linked"), fixture.path("twin")).unwrap();
        for path in ["single", "linked"] {
            let error = fixture.error("write", json!({ "path": path, "content": "x".repeat(100_000) })).await;
            assert!(error.contains("file too large"), "{error}");
            assert_eq!(fixture.get(path), "old");
        }
        assert_eq!(names(&fixture), ["linked", "single", "twin"]);
    })
    .await;
}

#[tokio::test]
async fn permissions_hold_as_for_an_ordinary_write() {
    alone("", async {
        if rustix::process::geteuid().is_root() {
            #[expect(unsafe_code, reason = "permissions do not bind root")]
            // SAFETY: the call takes no pointer, and this process runs no other test.
            let dropped = unsafe { libc::setuid(65534) };
            assert_eq!(dropped, 0);
        }
        let fixture = Fixture::new().await;
        let set_mode = |name, mode| fs::set_permissions(fixture.path(name), Permissions::from_mode(mode)).unwrap();
        fixture.put("locked", "old");
        set_mode("locked", 0o444);
        assert!(fixture.error("write", json!({ "path": "locked", "content": "new" })).await.starts_with("EACCES"));
        assert_eq!(fixture.get("locked"), "old");

        fixture.put("shut/open", "old");
        set_mode("shut", 0o555);
        fixture.ok("edit", edit("shut/open", "old", "newer")).await;
        assert_eq!(fixture.get("shut/open"), "newer");
        set_mode("shut", 0o755);
    })
    .await;
}

#[tokio::test]
async fn parallel_calls_on_one_file_run_in_call_order_under_any_name() {
    let fixture = Fixture::new().await;
    symlink("f", fixture.path("alias")).unwrap();
    let mut calls = vec![invocation("write", json!({ "path": "f", "content": "0" }))];
    for step in 0..100 {
        let path = if step % 2 == 0 { "alias" } else { "./f" };
        calls.push(invocation("edit", edit(path, &step.to_string(), &(step + 1).to_string())));
        calls.push(invocation("read", json!({ "path": "f" })));
    }
    let outputs = join_all(calls.into_iter().map(|call| fixture.tools.run_tool(call))).await;
    let read: Vec<_> = outputs.iter().skip(2).step_by(2).map(text).collect();
    assert_eq!(read, (1..=100).map(|step| step.to_string()).collect::<Vec<_>>());
}

#[tokio::test]
async fn threads_that_edit_one_file_lose_no_change() {
    let fixture = Fixture::new().await;
    fixture.put("f", (0..20).map(|thread| format!("<{thread}>")).collect::<String>());
    let edits = (0..20).map(async |thread| {
        let call = invocation("edit", edit("f", &format!("<{thread}>"), "."));
        attach(&fixture.plugin, &fixture.paths).await.run_tool(call).await
    });
    join_all(edits).await;
    assert_eq!(fixture.get("f"), ".".repeat(20));
}

#[tokio::test]
async fn a_cancelled_call_changes_nothing() {
    let fixture = Fixture::new().await;
    let call = invocation("write", json!({ "path": "f", "content": "new" }));
    call.cancel.cancel();
    assert_eq!(text(&fixture.tools.run_tool(call).await), "Operation aborted");
    assert!(names(&fixture).is_empty());
}
