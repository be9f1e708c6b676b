//! The stand-in's handle, and the names that `crates/testkit/cloudflare/state.ts` gives its things.

use std::ops::Deref;
use std::process::Command;

use serde_json::{Value, json};

use crate::caller::Reply;
use crate::stand_in::StandIn;
use crate::team::Team;

pub const QUERY: &str = "query_cloudflare";
pub const PROPOSE: &str = "propose_cloudflare_action";
pub const TOKEN: &str = "cf-api-token-Zk3v9Qx7Lm2Rt8Wy";
const ACCOUNT: &str = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa";
/// The zone that is granted.
pub const COM: &str = "11111111111111111111111111111111";
pub const ORG: &str = "22222222222222222222222222222222";
/// A zone of another account.
pub const NET: &str = "33333333333333333333333333333333";
pub const RECORD: &str = "cccccccccccccccccccccccccccccccc";

pub struct Cloudflare(StandIn);

impl Deref for Cloudflare {
    type Target = StandIn;

    fn deref(&self) -> &StandIn {
        &self.0
    }
}

impl Cloudflare {
    pub async fn start() -> Self {
        Self(StandIn::start("cloudflare").await)
    }

    pub async fn connected(team: &Team) -> Self {
        let cloudflare = Self::start().await;
        cloudflare.save(team, json!({ "enabled": true, "zoneIds": [COM], "apiToken": TOKEN })).await.ok();
        cloudflare
    }

    pub async fn view(&self, team: &Team) -> Value {
        team.operator.get(&path(team, "")).await.ok()
    }

    /// Changes these settings and secrets. The first save also points the workspace at the stand-in.
    pub async fn save(&self, team: &Team, changes: Value) -> Reply {
        let view = self.view(team).await;
        let first = json!({ "accountId": ACCOUNT, "apiUrl": self.about["apiUrl"], "oauthUrl": self.about["oauthUrl"] });
        let value = if view["revision"] == 0 { first } else { view["value"].clone() };
        let mut update = json!({ "revision": view["revision"], "value": value });
        for (name, value) in changes.as_object().unwrap() {
            let is_setting = !["revision", "apiToken", "clientSecret"].contains(&name.as_str());
            let place = if is_setting { &mut update["value"] } else { &mut update };
            place[name] = value.clone();
        }
        team.operator.put(&path(team, ""), update).await
    }

    /// Whether the revocation was confirmed.
    pub async fn disconnect(&self, team: &Team) -> bool {
        let revision = json!({ "revision": self.view(team).await["revision"] });
        team.operator.post(&path(team, "/disconnect"), revision).await.ok()["revocationConfirmed"].as_bool().unwrap()
    }

    /// One with a `body` is a 200 that has it.
    pub async fn fault(&self, operation: &str, fault: Value) {
        let control = if fault["body"].is_null() { "fault" } else { "garble" };
        self.call(control, merged(fault, json!({ "operation": operation }))).await;
    }

    /// Waits for a request to be held, and lets it go on after `step`.
    pub async fn while_held<T>(&self, step: impl Future<Output = T>) -> T {
        self.until_held().await;
        let output = step.await;
        self.call("release", json!({})).await;
        output
    }

    pub async fn count(&self, operation: &str) -> usize {
        self.requests(operation).await.len()
    }

    /// Those that arrived, whether or not they had an effect.
    pub async fn writes(&self) -> usize {
        let requests = self.call("requests", json!({})).await;
        requests.as_array().unwrap().iter().filter(|request| request["method"] != "GET").count()
    }

    pub async fn effects(&self) -> Vec<Value> {
        serde_json::from_value(self.call("effects", json!({})).await).unwrap()
    }
}

pub fn path(team: &Team, rest: &str) -> String {
    format!("{}/plugins/cloudflare{rest}", team.base)
}

pub fn merged(mut object: Value, changes: Value) -> Value {
    object.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    object
}

/// Of a tool's result that is a fault.
#[track_caller]
pub fn code(result: Value) -> String {
    let Some(text) = result.as_str() else { panic!("it is no fault: {result}") };
    text.split(':').next().unwrap().into()
}

pub fn create() -> Value {
    let record = json!({ "type": "A", "name": "api.example.com", "content": "192.0.2.7", "ttl": 60, "proxied": false });
    json!({ "action": "create_dns_record", "zoneId": COM, "record": record })
}

pub fn update() -> Value {
    let record = json!({ "type": "A", "name": "www.example.com", "content": "192.0.2.2", "ttl": 1, "proxied": true });
    json!({ "action": "update_dns_record", "zoneId": COM, "recordId": RECORD, "record": record })
}

pub fn delete() -> Value {
    json!({ "action": "delete_dns_record", "zoneId": COM, "recordId": RECORD })
}

pub fn purge() -> Value {
    json!({ "action": "purge_cache", "zoneId": COM, "files": ["https://www.example.com/app.js?v=2"] })
}

#[test]
fn the_official_client_works_against_the_stand_in() {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
    let mut node = Command::new(format!("{root}/node_modules/.bin/node"));
    let output = node.arg(format!("{root}/crates/testkit/cloudflare/official-client.test.ts")).output().unwrap();
    let (report, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && report.contains("pass 4"), "{report}{errors}");
}
