//! A handle on a hosted service's stand-in, which is a program in `crates/testkit` that the pinned Node runs.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use pier_config::Env;
use pier_testkit::eventually;
use serde_json::{Value, json};

use crate::writes::Trouble;

/// Dropping it ends the process, and fails the test if a request broke the service's rules.
pub struct StandIn {
    pub url: String,
    /// What it says of itself.
    pub about: Value,
    /// Follows no redirects.
    pub client: reqwest::Client,
    process: Child,
    violations: BufReader<ChildStdout>,
}

impl StandIn {
    pub async fn start(name: &str) -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let mut command = Command::new(root.join("node_modules/.bin/node"));
        command.arg(root.join("crates/testkit").join(name).join("main.ts"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, mut first) = (BufReader::new(process.stdout.take().unwrap()), String::new());
        output.read_line(&mut first).unwrap();
        let about: Value = serde_json::from_str(&first).unwrap_or_else(|_| panic!("{name} did not start: {first}"));

        let url = about["url"].as_str().unwrap().to_owned();
        let client = pier_model::http_client(&Env::default(), &url.parse().unwrap(), |builder| builder).await.unwrap();
        Self { url, about, client, process, violations: output }
    }

    pub async fn call(&self, control: &str, arguments: Value) -> Value {
        let request = self.client.post(format!("{}/_control/{control}", self.url)).body(arguments.to_string());
        let reply = request.send().await.unwrap();
        let (status, text) = (reply.status(), reply.text().await.unwrap());
        assert!(status.is_success(), "{text}");
        serde_json::from_str(&text).unwrap()
    }

    /// Repeats the control until it gives something other than `null`, `false` or `[]`.
    pub async fn until(&self, control: &str, arguments: Value) -> Value {
        let nothing = [Value::Null, json!(false), json!([])];
        eventually(control, async || {
            Some(self.call(control, arguments.clone()).await).filter(|it| !nothing.contains(it))
        })
        .await
    }

    /// Oldest first, with those that were held or failed.
    pub async fn requests(&self, operation: &str) -> Vec<Value> {
        serde_json::from_value(self.call("requests", json!({ "operation": operation })).await).unwrap()
    }

    /// For the operation's next request only.
    pub async fn trouble(&self, operation: &str, trouble: Trouble) {
        let mut fault = match trouble {
            Trouble::HoldBefore => json!({ "hold": true }),
            Trouble::HoldAfter => json!({ "hold": true, "when": "after" }),
            Trouble::ServerError => json!({ "status": 502 }),
            Trouble::RateLimit => json!({ "rateLimit": true }),
        };
        fault["operation"] = operation.into();
        self.call("fault", fault).await;
    }

    pub async fn until_held(&self) {
        self.until("held", json!({})).await;
    }

    /// Ends the held requests where they are.
    pub async fn cut_off(&self) {
        self.call("release", json!({ "drop": true })).await;
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        let mut violations = String::new();
        self.violations.read_to_string(&mut violations).unwrap();
        let status = self.process.wait().unwrap();
        if std::thread::panicking() {
            eprint!("{violations}");
        } else {
            assert!(
                violations.is_empty() && status.success(),
                "the stand-in ended with {status}, and saw:\n{violations}"
            );
        }
    }
}
