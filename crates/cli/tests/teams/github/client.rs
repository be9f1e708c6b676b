//! The parts of the client that issues do not use, and the stand-in's own strictness.

use std::process::Command;
use std::sync::Arc;

use pier_github::{Access, Github, Written};
use pier_testkit::WebServer;
use serde_json::{Value, json};

use super::{GithubStandIn, REPO};

async fn public() -> (GithubStandIn, Access) {
    let github = GithubStandIn::start().await;
    github.call("setRepository", json!({ "private": false })).await;
    let access = Github::new(Arc::default()).anonymous(&github.api_url, REPO).unwrap();
    (github, access)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_branch_s_archive_is_downloaded_up_to_its_limit() {
    let (github, access) = public().await;
    let made = github.call("commit", json!({ "branch": "fix/#1+é", "files": { "a.txt": "new" } })).await;
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("code.tar.gz");

    let commit = access.head("fix/#1+é").await.unwrap();
    access.download_tarball(&commit, &file, 1 << 20).await.unwrap();

    assert_eq!((made["sha"].as_str().unwrap(), &*access.default_branch().await.unwrap()), (&*commit, "main"));
    let listing = Command::new("tar").arg("-tzf").arg(&file).output().unwrap().stdout;
    assert!(String::from_utf8(listing).unwrap().contains(&format!("acme-widgets-{}/a.txt", &commit[..7])));
    assert_eq!(access.download_tarball(&commit, &file, 100).await.unwrap_err().code, "github_too_large");
    assert_eq!(access.head("missing").await.unwrap_err().code, "github_not_found");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_list_is_read_page_by_page_and_no_further_than_asked() {
    let (github, access) = public().await;
    github.call("addIssues", json!({ "count": 250 })).await;
    let numbers = async |most: usize| -> Vec<u64> {
        let issues: Vec<Value> = access.list("/issues", &[("direction", "asc")], most).await.unwrap();
        issues.iter().map(|issue| issue["number"].as_u64().unwrap()).collect()
    };

    assert_eq!(numbers(120).await, Vec::from_iter(1..=120));
    assert_eq!(github.requests("issues/list-for-repo").await.len(), 2);
    assert_eq!(numbers(1000).await, Vec::from_iter(1..=250));
}

#[tokio::test(flavor = "multi_thread")]
async fn only_an_answer_that_proves_it_makes_a_write_a_refusal() {
    let (github, access) = public().await;
    let cases =
        [(307, true), (400, true), (403, true), (429, true), (303, false), (408, false), (500, false), (201, false)];
    for (status, is_refusal) in cases {
        github.call("fault", json!({ "operation": "issues/create", "status": status })).await;
        match access.create_issue("id", "Title", "").await {
            Written::Refused(error) => assert!(is_refusal && error.status == Some(status), "{error}"),
            written => assert!(!is_refusal && matches!(written, Written::Unknown), "{status}: {written:?}"),
        }
    }
    assert_eq!(github.requests("issues/create").await.len(), cases.len());

    github.call("fault", json!({ "operation": "repos/get", "rateLimit": true })).await;
    let error = access.default_branch().await.unwrap_err();
    assert!(error.is_transient() && error.retry_after.is_some_and(|wait| wait.as_secs() == 1), "{error:?}");
}

#[tokio::test(flavor = "multi_thread")]
#[should_panic(expected = "issues/create: body must NOT have additional properties")]
async fn the_stand_in_fails_a_test_that_breaks_github_s_schema() {
    let (_github, access) = public().await;
    let _ = access.post::<Value>("/issues", &json!({ "title": "Title", "text": "misnamed" })).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reply_may_have_32_mib() {
    let server =
        WebServer::start(|request| (200, " ".repeat((32 << 20) - 1) + request.path.rsplit('/').next().unwrap()));
    let access = Github::new(Arc::default()).anonymous(&server.url, REPO).unwrap();
    assert_eq!(access.get::<u32>("/7", &[]).await.unwrap(), 7);
    assert_eq!(access.get::<u32>("/77", &[]).await.unwrap_err().code, "github_too_large");
}
