//! GitHub's stand-in, and the steps by which an operator connects a workspace to it.

use std::ops::Deref;

use ring::hmac;
use serde_json::{Value, json};

use crate::caller::Caller;
use crate::stand_in::StandIn;
use crate::team::Team;

/// The repository that it starts with: private, with `README.md` on `main`.
pub const REPO: &str = "acme/widgets";
pub const REPO_ID: u64 = 101;

pub struct GithubStandIn {
    pub web_url: String,
    pub api_url: String,
    pub webhook_secret: String,
    inner: StandIn,
}

impl GithubStandIn {
    pub async fn start() -> Self {
        let inner = StandIn::start("github").await;
        let text = |name: &str| inner.about["app"][name].as_str().unwrap().to_owned();
        Self { web_url: text("webUrl"), api_url: text("apiUrl"), webhook_secret: text("webhookSecret"), inner }
    }

    /// Enters the App by hand, and chooses all the repositories that there are.
    pub async fn connect(&self, team: &Team) {
        self.connect_at(&team.operator, &team.base).await;
    }

    /// `base` is the path of a workspace's routes.
    pub async fn connect_at(&self, operator: &Caller, base: &str) {
        let path = format!("{base}/plugins/github");
        let mut app = self.about["app"].clone();
        app["revision"] = operator.get(&path).await.ok()["revision"].take();
        operator.put(&format!("{path}/app"), app).await.ok();
        let all = operator.get(&format!("{path}/installations/1/repositories")).await.ok();
        let ids: Vec<_> = all.as_array().unwrap().iter().map(|it| it["id"].as_u64().unwrap()).collect();
        choose(operator, base, &ids).await;
    }

    /// With none, the workspace is disconnected.
    pub async fn choose(&self, team: &Team, repositories: &[u64]) {
        choose(&team.operator, &team.base, repositories).await;
    }

    /// Gives the user as GitHub shows them. They are created if they are new.
    pub async fn link(&self, team: &Team, member: &str, login: &str) -> Value {
        let user = self.call("user", json!({ "login": login })).await;
        team.operator
            .put(&format!("{}/plugins/github/links/{member}", team.base), json!({ "login": login }))
            .await
            .ok();
        user
    }

    /// For a webhook's `X-Hub-Signature-256`.
    pub fn signature(&self, body: &[u8]) -> String {
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, self.webhook_secret.as_bytes()), body);
        tag.as_ref().iter().fold("sha256=".to_owned(), |text, byte| format!("{text}{byte:02x}"))
    }
}

impl Deref for GithubStandIn {
    type Target = StandIn;

    fn deref(&self) -> &StandIn {
        &self.inner
    }
}

async fn choose(operator: &Caller, base: &str, repositories: &[u64]) {
    let path = format!("{base}/plugins/github");
    let (revision, installation) = (operator.get(&path).await.ok()["revision"].take(), repositories.first().map(|_| 1));
    operator
        .put(&path, json!({ "revision": revision, "installation": installation, "repositories": repositories }))
        .await
        .ok();
}
