//! Code Truth, from a chat through GitHub's stand-in and the index to the answer.

mod settings;
mod syncing;

use pier_testkit::eventually;
use serde_json::{Value, json};

use crate::caller::{Caller, Reply};
use crate::github::{GithubStandIn, REPO};
use crate::team::{Person, Team};

const DOWNLOAD: &str = "repos/download-tarball-archive";
const SOURCE: &str =
    "export function weighAnchor() {\n  return 1;\n}\n\nexport function sail() {\n  weighAnchor();\n}\n";

/// A workspace's routes of Code Truth's, as its operator calls them.
pub struct Admin<'a> {
    operator: &'a Caller,
    path: String,
}

impl<'a> Admin<'a> {
    pub fn of(team: &'a Team, base: &str) -> Self {
        Self { operator: &team.operator, path: format!("{base}/plugins/code-truth") }
    }

    async fn save(&self, value: Value) -> Reply {
        let revision = self.operator.get(&self.path).await.ok()["revision"].take();
        self.operator.put(&self.path, json!({ "revision": revision, "value": value })).await
    }

    pub async fn enable(&self, github: &GithubStandIn, names: &[&str]) {
        let repository = |name| json!({ "url": format!("{}/{name}", github.web_url), "description": "The ship." });
        let repositories: Vec<_> = names.iter().map(repository).collect();
        let (web, api) = (&github.web_url, &github.api_url);
        self.save(json!({ "enabled": true, "repositories": repositories, "webUrl": web, "apiUrl": api })).await.ok();
    }

    /// Of the first repository.
    async fn status(&self, query: Value) -> Value {
        self.operator.post(&format!("{}/status", self.path), query).await.ok()["targets"][0].take()
    }

    async fn settled(&self) -> Value {
        eventually("the sync's end", async || Some(self.status(json!({})).await).filter(|it| it["progress"].is_null()))
            .await
    }

    pub async fn sync(&self) -> Value {
        self.status(json!({ "sync": true })).await;
        self.settled().await
    }
}

/// With the commit that has `SOURCE`.
async fn start() -> (Team, GithubStandIn, Value) {
    let (team, github) = (Team::start().await, GithubStandIn::start().await);
    let files = json!({ "src/ship.ts": SOURCE, "package.json": "{\"name\":\"ship\"}\n", "leak": { "symlink": "../../secret.key" } });
    let commit = github.call("commit", json!({ "files": files })).await["sha"].take();
    github.connect(&team).await;
    Admin::of(&team, &team.base).enable(&github, &[REPO]).await;
    (team, github, commit)
}

pub async fn search(person: &Person, target: &str, query: &str) -> Value {
    person.call("search_code", json!({ "target": target, "query": query })).await
}

#[track_caller]
fn assert_starts(result: &Value, start: &str) {
    assert!(result.as_str().is_some_and(|text| text.starts_with(start)), "{result}");
}

fn indexes(team: &Team, workspace: &str) -> usize {
    let folder = team.home.path(&format!(".local/state/pier/workspaces/{workspace}/cache/code-truth"));
    std::fs::read_dir(folder).map_or(0, Iterator::count)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_question_in_a_chat_builds_the_index_and_is_answered_with_commit_file_and_line() {
    let (team, github, commit) = start().await;
    assert_eq!(github.requests(DOWNLOAD).await.len(), 0);

    team.chat(&team.bob, &format!("call search_code {}", json!({ "target": REPO, "query": "weighAnchor" })));
    let answer = team.hear(team.bob.telegram, "src/ship.ts").text;

    assert!(answer.contains(commit.as_str().unwrap()) && answer.contains("\"line\":1"), "{answer}");
    let system = team.home.model.requests().remove(0).system;
    assert!(system.contains("get_code_context") && system.contains("- acme/widgets The ship."), "{system}");
    let status = Admin::of(&team, &team.base).settled().await;
    assert_eq!(
        (&status["index"]["commit"], &status["error"], &status["connected"]),
        (&commit, &Value::Null, &json!(true))
    );
    let downloads = github.requests(DOWNLOAD).await;
    assert_eq!((downloads.len(), &downloads[0]["permissions"]["contents"]), (1, &json!("read")));
}

#[tokio::test(flavor = "multi_thread")]
async fn every_tool_answers_from_one_download_and_none_leaves_the_snapshot() {
    let (team, github, commit) = start().await;
    let call = async |tool: &str, mut arguments: Value| {
        arguments["target"] = REPO.into();
        team.bob.call(tool, arguments).await
    };
    let listed = team.bob.call("list_code_targets", json!({})).await.to_string();
    assert!(listed.contains(commit.as_str().unwrap()), "{listed}");

    for (tool, arguments, expected) in [
        ("search_code", json!({ "query": "sail" }), "src/ship.ts"),
        ("search_code_batch", json!({ "queries": ["sail", "weigh"] }), "weighAnchor"),
        ("get_code_context", json!({ "question": "who calls weighAnchor?" }), "sail"),
        ("get_symbol_source", json!({ "symbol": "weighAnchor" }), "return 1"),
        ("get_file_excerpt", json!({ "file": "src/ship.ts", "offset": 5 }), "function sail"),
        ("get_dependency_manifests", json!({}), "package.json"),
        ("get_file_tree", json!({}), "ship.ts"),
    ] {
        let result = call(tool, arguments).await;
        assert!(result["target"]["commit"] == commit && result.to_string().contains(expected), "{tool}: {result}");
    }

    assert_starts(&call("get_file_excerpt", json!({ "file": "leak" })).await, "file_not_found");
    assert_starts(&call("get_file_excerpt", json!({ "file": "../lock" })).await, "invalid_arguments");
    assert_starts(&search(&team.bob, "acme/other", "sail").await, "unknown_target");
    assert_eq!((github.requests("repos/get-branch").await.len(), github.requests(DOWNLOAD).await.len()), (1, 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn no_workspace_sees_another_s_index_and_a_public_repository_needs_no_app() {
    let (team, github, commit) = start().await;
    let files = json!({ "open.py": "def hoist():\n    pass\n" });
    github.call("addRepository", json!({ "repo": "acme/open", "private": false, "files": files })).await;
    assert_eq!(search(&team.bob, REPO, "sail").await["target"]["commit"], commit);
    let tenant = team.tenant("other").await;
    tenant.ann.say("hello").await;
    assert!(team.home.model.requests().pop().unwrap().tools.iter().all(|tool| tool.name != "search_code"));

    Admin::of(&team, &tenant.base).enable(&github, &[REPO, "acme/open"]).await;

    let refused = search(&tenant.ann, REPO, "sail").await;
    assert_starts(&refused, "code_truth_unavailable");
    assert!(refused.to_string().contains("github_not_found"), "{refused}");
    assert_eq!(search(&tenant.ann, "acme/open", "hoist").await["result"][0]["file"], "open.py");
    assert_starts(&search(&team.bob, "acme/open", "hoist").await, "unknown_target");
    team.operator.delete(&tenant.base).await.ok();
    assert_eq!((indexes(&team, &tenant.id), indexes(&team, &team.id)), (0, 1));
}
