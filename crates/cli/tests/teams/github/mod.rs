//! The GitHub connection, members' accounts and issue drafts.

mod client;
mod issues;
mod linking;
mod setup;
#[allow(dead_code, reason = "each built-in uses a part")]
mod stand_in;

pub use stand_in::{GithubStandIn, REPO, REPO_ID};

use crate::team::Team;

const MINT: &str = "apps/create-installation-access-token";

async fn connected() -> (Team, GithubStandIn) {
    let (team, github) = tokio::join!(Team::start(), GithubStandIn::start());
    github.connect(&team).await;
    (team, github)
}

fn settings(team: &Team) -> String {
    format!("{}/plugins/github", team.base)
}

/// Of GitHub's own, in the model's latest request.
fn offered(team: &Team) -> Vec<String> {
    let names = team.home.model.requests().pop().unwrap().tools.into_iter().map(|tool| tool.name);
    let mut names: Vec<_> = names.filter(|name| name.contains("github") || name.contains("connected")).collect();
    names.sort();
    names
}

/// Where a browser is sent from a page of GitHub's.
async fn redirect(request: reqwest::RequestBuilder) -> url::Url {
    let reply = request.send().await.unwrap();
    assert_eq!(reply.status(), 302, "{reply:?}");
    reply.headers()["location"].to_str().unwrap().parse().unwrap()
}
