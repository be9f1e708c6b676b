//! What is particular to Pier's `grep`, `find` and `ls`. The conformance suite compares their output with Pi's.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::fixture::{Fixture, KEY};

#[tokio::test]
async fn they_are_not_offered_until_turned_on() {
    let tools = Fixture::new().await.tools.tools();
    let inactive: Vec<_> = tools.iter().filter(|spec| !spec.default_active).map(|spec| &spec.tool.name).collect();
    assert_eq!(inactive, ["grep", "find", "ls"]);
}

#[tokio::test]
async fn private_files_are_refused_when_named_and_skipped_when_met() {
    let fixture = Fixture::new().await;
    for name in ["../data/deep/pier.db", "../.pi/agent/auth.json", "../pier.env", "open"] {
        fixture.put(name, "needle");
    }
    symlink("../data", fixture.path("soft")).unwrap();
    fs::hard_link(fixture.path("../data/deep/pier.db"), fixture.path("hard")).unwrap();

    for tool in ["grep", "find", "ls"] {
        for path in ["../data", "soft/deep", "hard", "~/pier.env"] {
            let error = fixture.error(tool, json!({ "pattern": "needle", "path": path })).await;
            assert!(error.starts_with("Access denied"), "{tool} {path}: {error}");
        }
    }
    assert_eq!(fixture.ok("grep", json!({ "pattern": "needle", "path": "~" })).await, "work/open:1: needle");
    assert_eq!(fixture.ok("find", json!({ "pattern": "*", "path": "~" })).await, ".pi/\n.pi/agent/\nwork/\nwork/open");
    assert_eq!(fixture.ok("ls", json!({})).await, "open");
}

#[tokio::test]
async fn a_cut_line_shows_no_part_of_a_secret() {
    let fixture = Fixture::new().await;
    fixture.put("file", format!("{}{KEY} and more", "x".repeat(485)));
    let found = fixture.ok("grep", json!({ "pattern": "x" })).await;
    assert!(found.contains("x[redacted] and ... [truncated]"), "{found}");
}

#[tokio::test]
async fn results_come_in_the_order_of_their_paths() {
    let fixture = Fixture::new().await;
    for name in ["c", "a/z", "b", "a/y"] {
        fixture.put(name, "needle");
    }
    let found = fixture.ok("grep", json!({ "pattern": "needle", "limit": 3 })).await;
    let notice = "[3 matches limit reached. Use limit=6 for more, or refine pattern]";
    assert_eq!(found, format!("a/y:1: needle\na/z:1: needle\nb:1: needle\n\n{notice}"));
}

#[tokio::test]
async fn a_bad_pattern_or_place_is_named() {
    let fixture = Fixture::new().await;
    fixture.put("file", "");
    assert!(fixture.error("grep", json!({ "pattern": "(" })).await.contains("unclosed group"));
    assert!(fixture.error("find", json!({ "pattern": "[" })).await.contains("unclosed character class"));
    assert!(fixture.error("find", json!({ "pattern": "*", "path": "file" })).await.starts_with("Not a directory"));
    assert!(fixture.error("grep", json!({ "pattern": "x", "path": "/dev/null" })).await.contains("is a device"));
}
