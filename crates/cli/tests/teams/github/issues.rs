use serde_json::{Value, json};

use super::{GithubStandIn, MINT, REPO, REPO_ID, connected};
use crate::team::Team;
use crate::writes::{OutsideWrite, Trouble};

const TOOL: &str = "propose_github_issue";
const CREATE: &str = "issues/create";
const TITLE: &str = "Crash on <empty> input & \"quotes\" 🦀";
const BODY: &str = "Steps:\n\n1. Run `widgets ''`\n2. See it **panic**";

fn draft() -> Value {
    json!({ "repositoryId": REPO_ID, "title": TITLE, "body": BODY })
}

fn draft_with(field: &str, value: impl Into<Value>) -> Value {
    let mut draft = draft();
    draft[field] = value.into();
    draft
}

fn outcome(action: &Value) -> (&str, &str) {
    (action["state"].as_str().unwrap(), action["error"].as_str().unwrap_or_default())
}

struct IssueWrite(GithubStandIn);

impl OutsideWrite for IssueWrite {
    async fn set_up(team: &Team) -> Self {
        let github = GithubStandIn::start().await;
        github.call("addRepository", json!({ "repo": "acme/other", "files": null })).await;
        github.connect(team).await;
        Self(github)
    }

    fn call(&self) -> (&'static str, Value) {
        (TOOL, draft())
    }

    async fn trouble(&self, trouble: Trouble) {
        self.0.trouble(CREATE, trouble).await;
    }

    async fn until_held(&self) {
        self.0.until_held().await;
    }

    async fn cut_off(&self) {
        self.0.cut_off().await;
    }

    async fn requests(&self) -> usize {
        self.0.requests(CREATE).await.len()
    }

    async fn effects(&self) -> usize {
        let issues = self.0.call("issues", json!({})).await;
        for issue in issues.as_array().unwrap() {
            let (body, _marker) = issue["body"].as_str().unwrap().rsplit_once("\n\n<!-- pier:").unwrap();
            assert_eq!((issue["title"].as_str().unwrap(), body), (TITLE, BODY));
        }
        issues.as_array().unwrap().len()
    }

    async fn revoke(&self, team: &Team) {
        self.0.choose(team, &[REPO_ID + 1]).await;
    }
}

mod writes {
    crate::write_checks!(super::IssueWrite);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_chat_message_becomes_exactly_the_approved_issue_and_the_model_learns_of_it() {
    let (team, github) = connected().await;
    let earlier_tokens = github.requests(MINT).await.len();

    let card = team.propose_in_chat(&team.bob, TOOL, draft());
    assert!(
        card.text.contains(&format!("Open an issue in {REPO} (private)\n\nTitle: {TITLE}\n\n{BODY}")),
        "{}",
        card.text
    );
    assert!(github.requests(CREATE).await.is_empty());
    team.telegram.tap(team.bob.telegram, &card, "Approve");

    let url = format!("{}/{REPO}/issues/1", github.web_url);
    team.hear(team.bob.telegram, &url);
    let id = team.bob.api.get("/api/v1/actions").await.ok()["items"][0]["id"].take();
    let sent: Vec<_> = github.requests(CREATE).await.iter().map(|it| it["body"].clone()).collect();
    assert_eq!(sent, [json!({ "title": TITLE, "body": format!("{BODY}\n\n<!-- pier:{} -->", id.as_str().unwrap()) })]);
    let asked: Vec<_> = github.requests(MINT).await[earlier_tokens..].iter().map(|it| it["body"].clone()).collect();
    let only = |permissions: Value| json!({ "permissions": permissions, "repository_ids": [REPO_ID] });
    assert_eq!(asked, [only(json!({ "metadata": "read" })), only(json!({ "issues": "write" }))]);

    team.chat(&team.bob, "thanks");
    team.hear(team.bob.telegram, "re: ");
    let told = team.home.model.requests().pop().unwrap().body.to_string();
    assert!(told.contains(&url), "{told}");
    let seen = format!("{told}{}{:?}", team.log(), team.telegram.messages(team.bob.telegram));
    for token in github.call("tokens", json!({})).await.as_array().unwrap() {
        assert!(!seen.contains(token.as_str().unwrap()));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lost_reply_is_made_up_for_by_finding_the_issue_among_many() {
    let (team, github) = connected().await;
    let action = team.ann.propose(TOOL, draft()).await;
    github.trouble(CREATE, Trouble::HoldAfter).await;

    let (reply, ()) = tokio::join!(team.ann.approve(&action), async {
        github.until_held().await;
        github.call("setIssue", json!({ "number": 1, "state": "closed" })).await;
        github.call("addIssues", json!({ "count": 120 })).await;
        github.cut_off().await;
    });

    let action = reply.ok();
    assert_eq!(outcome(&action), ("succeeded", ""));
    assert_eq!(action["result"], json!({ "number": 1, "url": format!("{}/{REPO}/issues/1", github.web_url) }));
    assert_eq!(github.requests(CREATE).await.len(), 1);
    let pages = github.requests("issues/list-for-repo").await;
    assert_eq!((&pages[1]["query"]["page"], &pages[1]["permissions"]["issues"]), (&json!("2"), &json!("read")));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_copied_marker_is_not_taken_for_the_issue() {
    let (team, github) = connected().await;
    let action = team.ann.propose(TOOL, draft()).await;
    let marker = pier_github::marker(action["id"].as_str().unwrap());
    github.call("addIssues", json!({ "user": "mallory", "title": TITLE, "body": marker })).await;
    github.call("addIssues", json!({ "body": pier_github::marked(&marker, "another") })).await;
    github.call("fault", json!({ "operation": CREATE, "drop": true })).await;

    assert_eq!(outcome(&team.ann.approve(&action).await.ok()), ("unknown", ""));
    assert_eq!(outcome(&team.ann.reconcile(&action).await), ("unknown", ""));
    assert_eq!(github.requests(CREATE).await.len(), 1);
    assert!(!github.requests("issues/list-for-repo").await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn what_changes_on_github_after_the_proposal_fails_it_with_the_reason() {
    let (team, github) = connected().await;
    let repository = |changes: Value| ("setRepository", changes);
    let installation = |changes: Value| ("setInstallation", changes);
    let fault = |operation: &str, status: u16| ("fault", json!({ "operation": operation, "status": status }));
    let cases = [
        (repository(json!({ "hasIssues": false })), "github_issues_disabled", 1),
        (repository(json!({ "granted": false })), "github_access_denied", 0),
        (repository(json!({ "private": false })), "github_repository_changed", 0),
        (installation(json!({ "suspended": true })), "github_installation_unavailable", 0),
        (installation(json!({ "removed": true })), "github_installation_unavailable", 0),
        (
            installation(json!({ "permissions": { "metadata": "read", "issues": "read" } })),
            "github_app_permissions_missing",
            0,
        ),
        (fault(MINT, 401), "github_app_rejected", 0),
        (fault(MINT, 503), "github_unavailable", 0),
        (("fault", json!({ "operation": MINT, "drop": true })), "github_unavailable", 0),
        (fault(CREATE, 401), "github_issue_access_denied", 1),
        (fault(CREATE, 404), "github_issue_access_denied", 1),
        (fault(CREATE, 422), "github_issue_rejected", 1),
        (fault(CREATE, 429), "github_rate_limited", 1),
        (("fault", json!({ "operation": CREATE, "rateLimit": true })), "github_rate_limited", 1),
        (repository(json!({ "fullName": "rival/widgets" })), "github_repository_changed", 0),
    ];
    for ((control, arguments), code, posts) in cases {
        github.call("setRepository", json!({ "hasIssues": true, "granted": true, "private": true })).await;
        let permissions = json!({ "metadata": "read", "issues": "write" });
        github
            .call("setInstallation", json!({ "suspended": false, "removed": false, "permissions": permissions }))
            .await;
        let (action, earlier) = (team.ann.propose(TOOL, draft()).await, github.requests(CREATE).await.len());

        github.call(control, arguments.clone()).await;

        assert_eq!(outcome(&team.ann.approve(&action).await.ok()), ("failed", code), "{arguments}");
        assert_eq!(github.requests(CREATE).await.len(), earlier + posts, "{arguments}");
    }

    // The id outlasts the name, so a new proposal shows where it goes now.
    let action = team.ann.propose(TOOL, draft()).await;
    assert!(action["preview"].as_str().unwrap().starts_with("Open an issue in rival/widgets "), "{action}");
    assert_eq!(team.ann.approve(&action).await.ok()["result"]["number"], 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_repository_that_is_taken_away_between_approval_and_submission_gets_nothing() {
    let (team, github) = connected().await;
    let action = team.ann.propose(TOOL, draft()).await;
    github.trouble(MINT, Trouble::HoldAfter).await;

    let (reply, ()) = tokio::join!(team.ann.approve(&action), async {
        github.until_held().await;
        github.choose(&team, &[]).await;
        github.call("release", json!({})).await;
    });

    assert_eq!(outcome(&reply.ok()), ("failed", "approval_stale"));
    assert!(github.requests(CREATE).await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_pause_between_approval_and_submission_stops_the_issue() {
    let (team, github) = connected().await;
    let action = team.ann.propose(TOOL, draft()).await;
    github.trouble(MINT, Trouble::HoldAfter).await;

    let (reply, ()) = tokio::join!(team.ann.approve(&action), async {
        github.until_held().await;
        let path = format!("{}/settings", team.base);
        let mut settings = team.operator.get(&path).await.ok();
        settings["value"]["paused"] = true.into();
        team.operator.put(&path, settings).await.ok();
        github.call("release", json!({})).await;
    });

    assert_eq!(outcome(&reply.ok()), ("failed", "workspace_paused"));
    assert!(github.requests(CREATE).await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crash_between_the_approval_and_the_request_sends_nothing_afterwards() {
    let (team, github) = connected().await;
    let action = team.ann.propose(TOOL, draft()).await;
    github.trouble(MINT, Trouble::HoldAfter).await;

    team.ann.approve_and_leave(&action);
    github.until_held().await;
    team.restart().await;
    github.call("release", json!({})).await;

    assert_eq!(team.ann.approve(&action).await.refusal(), (409, "approval_consumed"));
    assert!(matches!(outcome(&team.ann.reconcile(&action).await), ("sending" | "unknown", "")));
    assert!(github.requests(CREATE).await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_token_that_expires_on_the_way_is_not_replaced() {
    let (team, github) = connected().await;
    let action = team.ann.propose(TOOL, draft()).await;
    github.trouble(CREATE, Trouble::HoldBefore).await;

    let (reply, ()) = tokio::join!(team.ann.approve(&action), async {
        github.until_held().await;
        github.call("expireTokens", json!({})).await;
        github.call("release", json!({})).await;
    });

    assert_eq!(outcome(&reply.ok()), ("failed", "github_issue_access_denied"));
    assert_eq!((github.requests(CREATE).await.len(), github.call("issues", json!({})).await), (1, json!([])));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bad_draft_is_refused_to_the_model_and_makes_no_proposal() {
    let (team, github) = connected().await;
    let unchosen = github.call("addRepository", json!({ "repo": "acme/secret", "files": null })).await["id"].take();

    for (arguments, refusal) in [
        (draft_with("repositoryId", unchosen), "github_repository_not_connected"),
        (draft_with("title", " \n "), "github_issue_text_invalid"),
        (draft_with("body", "pay \u{202e}evil"), "github_issue_text_invalid"),
        (draft_with("body", "ok\u{e0068}\u{e0069}"), "github_issue_text_invalid"),
        (draft_with("title", "x".repeat(257)), "title"),
        (draft_with("body", "x".repeat(3001)), "body"),
        (draft_with("labels", json!(["bug"])), "labels"),
    ] {
        let result = team.ann.call(TOOL, arguments).await;
        assert!(result.as_str().unwrap().contains(refusal), "{result}");
    }
    github.call("setRepository", json!({ "granted": false })).await;
    assert_eq!(team.ann.call(TOOL, draft()).await, "github_access_denied");

    assert_eq!(team.ann.api.get("/api/v1/actions").await.ok()["items"], json!([]));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_longest_draft_goes_through_and_a_secret_in_one_does_not() {
    let (team, github) = connected().await;
    github.call("setRepository", json!({ "private": false })).await;

    let longest = json!({ "repositoryId": REPO_ID, "title": "🦀".repeat(256), "body": "🦀".repeat(3000) });
    let action = team.ann.propose(TOOL, longest).await;
    assert!(action["preview"].as_str().unwrap().contains("(public: anyone can read it)"));
    assert_eq!(outcome(&team.ann.approve(&action).await.ok()), ("succeeded", ""));

    let leak =
        json!({ "repositoryId": REPO_ID, "title": "Two\nlines", "body": format!("Use {}", github.webhook_secret) });
    let payload = team.ann.propose(TOOL, leak).await["payload"].take();
    assert_eq!((&payload["title"], &payload["body"]), (&json!("Two lines"), &json!("Use [redacted]")));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_linked_member_is_held_to_their_rights_on_github() {
    let (team, github) = connected().await;
    let permit =
        async |permission: &str| github.call("user", json!({ "login": "bob", "permission": permission })).await;
    github.link(&team, &team.bob.id, "bob").await;
    assert_eq!(team.bob.call(TOOL, draft()).await, "github_member_access_denied");

    permit("read").await;
    let action = team.bob.propose(TOOL, draft()).await;
    permit("none").await;
    assert_eq!(outcome(&team.bob.approve(&action).await.ok()), ("failed", "github_member_access_denied"));

    permit("read").await;
    let action = team.bob.propose(TOOL, draft()).await;
    assert_eq!(outcome(&team.bob.approve(&action).await.ok()), ("succeeded", ""));

    // Someone else takes the login that Bob has given up.
    github.call("user", json!({ "login": "bob", "renameTo": "robert" })).await;
    permit("admin").await;
    assert_eq!(team.bob.call(TOOL, draft()).await, "github_member_access_denied");
    assert_eq!(github.requests(CREATE).await.len(), 1);
}
