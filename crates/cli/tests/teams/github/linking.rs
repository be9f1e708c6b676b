use serde_json::{Value, json};

use super::{GithubStandIn, connected, redirect, settings};
use crate::caller::Reply;
use crate::team::{GROUP, Person, Team};

const TOOL: &str = "link_github_account";

async fn ready() -> (Team, GithubStandIn) {
    let (team, github) = connected().await;
    let callback = team.operator.get(&settings(&team)).await.ok()["callbackUrl"].take();
    github.call("setApp", json!({ "callbackUrls": [callback] })).await;
    (team, github)
}

/// The person asks for a link, and `login` opens it. Gives the path that GitHub sends them back to.
async fn sign_in(github: &GithubStandIn, person: &Person, login: &str) -> String {
    github.call("setBrowser", json!({ "login": login })).await;
    let url = person.call(TOOL, json!({})).await["url"].take();
    let back = redirect(github.client.get(url.as_str().unwrap())).await;
    back[url::Position::BeforePath..].to_owned()
}

fn code_on(page: Reply) -> String {
    page.ok().as_str().unwrap().lines().find(|line| line.len() == 8).unwrap().to_owned()
}

/// Members' ids and logins.
async fn links(team: &Team) -> Vec<(String, String)> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let view = team.operator.get(&settings(team)).await.ok();
    view["links"].as_array().unwrap().iter().map(|it| (text(&it["member"]), text(&it["account"]["login"]))).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_member_links_their_account_by_signing_in_and_bringing_the_code_back() {
    let (team, github) = ready().await;
    let back = sign_in(&github, &team.bob, "bobby").await;
    team.restart().await;

    let code = code_on(team.stranger.get(&back).await);
    assert_eq!(team.stranger.get(&back).await.refusal(), (400, "oauth_state_invalid"));
    assert_eq!(links(&team).await, []);
    assert_eq!(team.ann.call(TOOL, json!({ "code": code })).await, "github_link_code_invalid");
    assert_eq!(team.bob.call(TOOL, json!({ "code": "AAAAAAAA" })).await, "github_link_code_invalid");
    // The model has the code, but Bob's own words do not.
    let escaped: String = code.bytes().map(|byte| format!("\\u{byte:04x}")).collect();
    let run = team.bob.say(&format!("call {TOOL} {{\"code\": \"{escaped}\"}}")).await;
    assert_eq!(run["text"], "github_link_code_invalid");

    assert_eq!(team.bob.call(TOOL, json!({ "code": code.to_lowercase() })).await, json!({ "linked": "bobby" }));
    assert_eq!(links(&team).await, [(team.bob.id.clone(), "bobby".to_owned())]);
    assert_eq!(team.bob.call(TOOL, json!({ "code": code })).await, "github_link_code_invalid");

    let code = code_on(team.stranger.get(&sign_in(&github, &team.ann, "bobby").await).await);
    assert_eq!(team.ann.call(TOOL, json!({ "code": code })).await, "github_account_taken");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_group_gets_no_link_and_a_sign_in_that_goes_wrong_links_nothing() {
    let (team, github) = ready().await;
    team.chat_in_group(&team.bob, &format!("call {TOOL} {{}}"));
    team.hear(GROUP, "private_chat_required");

    // One sign-in's code with another's state fails PKCE.
    let (first, second) = (sign_in(&github, &team.bob, "bobby").await, sign_in(&github, &team.ann, "annie").await);
    let mixed = format!("{}&state={}", first.split_once("&state=").unwrap().0, second.split_once("&state=").unwrap().1);
    assert_eq!(team.stranger.get(&mixed).await.refusal(), (409, "github_sign_in_refused"));

    github.call("setBrowser", json!({ "agrees": false })).await;
    let declined = sign_in(&github, &team.bob, "bobby").await;
    assert_eq!(team.stranger.get(&declined).await.refusal(), (400, "github_sign_in_refused"));
    assert_eq!(links(&team).await, []);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_operator_s_links_are_unique_and_hold_only_for_today_s_members_and_github() {
    let (team, github) = connected().await;
    let path = |member: &str| format!("{}/links/{member}", settings(&team));
    let link = async |member: &str, login: &str| team.operator.put(&path(member), json!({ "login": login })).await;
    let action =
        team.ann.propose("propose_github_issue", json!({ "repositoryId": 101, "title": "A", "body": "" })).await;
    github.link(&team, &team.bob.id, "bobby").await;
    assert_eq!(team.ann.approve(&action).await.ok()["state"], "succeeded", "a link voids no proposal");

    assert_eq!(link(&team.ann.id, "@BOBBY").await.refusal(), (409, "github_account_taken"));
    assert_eq!(link(&team.ann.id, "nobody").await.message(), "there is no such GitHub user");
    assert_eq!(link(&team.ann.id, "../app").await.refusal(), (400, "input_invalid"));
    assert_eq!(link("stranger", "bobby").await.message(), "there is no such member");

    team.operator.delete(&format!("{}/members/{}", team.base, team.bob.id)).await.ok();
    assert_eq!(links(&team).await, []);
    link(&team.ann.id, "bobby").await.ok();
    team.operator.delete(&path(&team.ann.id)).await.ok();
    assert_eq!(links(&team).await, []);

    link(&team.ann.id, "bobby").await.ok();
    assert_eq!(links(&team).await.len(), 1);
    GithubStandIn::start().await.connect(&team).await;
    assert_eq!(links(&team).await, []);
}
