use std::fs::{self, File};
use std::process::Command;

use pier_core::Replay;
use serde_json::json;

use crate::fixture::{Fixture, invocation, text};

#[tokio::test]
async fn only_tools_that_read_may_run_again_after_a_crash() {
    let tools = Fixture::new().await.tools.tools();
    let safe: Vec<_> = tools.iter().filter(|spec| spec.replay == Replay::Safe).map(|spec| &spec.tool.name).collect();
    assert_eq!(safe, ["read", "grep", "find", "ls"]);
}

#[tokio::test]
async fn a_page_of_a_huge_file_does_not_read_all_of_it() {
    let fixture = Fixture::new().await;
    fixture.put("huge", "one\ntwo\n");
    File::options().write(true).open(fixture.path("huge")).unwrap().set_len(1 << 40).unwrap();
    assert_eq!(
        fixture.ok("read", json!({ "path": "huge" })).await,
        "one\ntwo\n\n[Showing lines 1-2 of at least 3 (50.0KB limit). Use offset=3 to continue.]"
    );
    let long_line = fixture.ok("read", json!({ "path": "huge", "offset": 3 })).await;
    assert!(long_line.starts_with("[Line 3 is at least 64.1MB, exceeds"), "{long_line}");

    let search = invocation("read", json!({ "path": "huge", "offset": 9 }));
    let cancel = search.cancel.clone();
    let (output, ()) = tokio::join!(biased; fixture.tools.run_tool(search), async { cancel.cancel() });
    assert_eq!(text(&output), "Operation aborted");
}

#[tokio::test]
async fn only_regular_files_are_opened() {
    let fixture = Fixture::new().await;
    assert!(Command::new("mkfifo").arg(fixture.path("fifo")).status().unwrap().success());
    for error in fixture.errors_of_file_tools("fifo").await {
        assert!(error.ends_with("Only regular files can be opened."), "{error}");
    }
    assert!(fixture.error("read", json!({ "path": "/dev/zero" })).await.contains("is a device"));
    fs::create_dir(fixture.path("folder")).unwrap();
    for error in fixture.errors_of_file_tools("folder").await {
        assert!(error.contains("EISDIR"), "{error}");
    }
}

#[tokio::test]
async fn odd_ranges_bytes_and_urls_are_read() {
    let fixture = Fixture::new().await;
    fixture.put("a b", b"BMW \xff\ntwo");
    let url = format!("file://{}/a%20b", fixture.paths.workdir.display());
    assert_eq!(fixture.ok("read", json!({ "path": url, "offset": -3, "limit": -1 })).await, "BMW \u{fffd}\ntwo");
    assert_eq!(fixture.ok("read", json!({ "path": "a b", "offset": 2.5, "limit": 1e30 })).await, "two");
    assert!(fixture.error("read", json!({ "path": "a b", "offset": 1e30 })).await.contains("beyond end of file"));
}

#[tokio::test]
async fn arguments_that_a_hook_broke_are_an_error() {
    let output = Fixture::new().await.tools.run_tool(invocation("read", json!({}))).await;
    assert_eq!((output.is_error, text(&output).as_str()), (true, "Invalid arguments: missing field `path`"));
}
