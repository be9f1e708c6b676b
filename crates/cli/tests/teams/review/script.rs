//! Codex's model. It keeps no state, so a turn that a crash cut off plays again.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pier_testkit::{Answer, ScriptedModel};
use serde_json::json;

use crate::codex::{Sleeper, done};
use crate::scripted_codex::{answer, model, shell, write};

pub const BEFORE: &str = "def total(prices):\n    assert prices\n    return sum(prices)\n";
pub const PROPOSED: &str =
    "def total(prices):\n    return sum(prices)\n\ndef mean(prices):\n    return total(prices) / 0\n";
pub const FIXED: &str = "def mean(prices):\n    return sum(prices) / len(prices)\n";
pub const CHECK: &str = "grep -q 'len(prices)' cart.py";

/// While it is shut, the model does not answer.
#[derive(Clone, Default)]
pub struct Gate(Arc<Mutex<Option<usize>>>);

impl Gate {
    pub fn shut(&self) {
        *self.0.lock() = Some(0);
    }

    pub fn open(&self) {
        *self.0.lock() = None;
    }

    /// Lets only so many requests through.
    pub fn admit(&self, requests: usize) {
        *self.0.lock() = Some(requests);
    }

    fn passes(&self) -> bool {
        self.0.lock().as_mut().is_none_or(|left| left.checked_sub(1).map(|fewer| *left = fewer).is_some())
    }
}

/// A request with "at length" has Codex run the sleeper.
pub fn codex(gate: Gate, sleeper: Sleeper) -> ScriptedModel {
    model(move |prompt| {
        while !gate.passes() {
            std::thread::sleep(Duration::from_millis(10));
        }
        let pause = prompt.contains("at length").then(|| shell(&sleeper.once()));
        pause.into_iter().chain(turn(prompt)).collect()
    })
}

fn turn(prompt: &str) -> Vec<Answer> {
    let finding = |path, line, side, severity, body| json!({"path": path, "line": line, "side": side, "severity": severity, "body": body});
    if prompt.starts_with("Review this pull request") {
        let findings = [
            finding("cart.py", 2, "LEFT", "medium", "The guard is gone."),
            finding("cart.py", 5, "RIGHT", "high", "This divides by zero, @alice."),
            finding("README.md", 1, "RIGHT", "low", "It does not mention `mean`."),
        ];
        vec![
            shell("cat cart.py; tail -n 20 /pier/files/plan.json | cut -c -200; touch mark"),
            answer(json!({"summary": "Not yet.", "findings": findings})),
        ]
    } else if prompt.starts_with("Answer the maintainer") {
        vec![shell("touch mark"), answer(json!({"answer": "It divides by zero."}))]
    } else if prompt.contains("somehow") && !prompt.contains("inReplyToYourQuestion") {
        vec![answer(json!({"question": "Mean or median?", "summary": "", "title": "", "body": "", "checks": []}))]
    } else if prompt.contains("hastily") && !prompt.contains("A check failed") {
        vec![write("cart.py", "pass\n"), done("Divide by the count", &[CHECK])]
    } else {
        vec![write("cart.py", FIXED), done("Divide by the count", &[CHECK])]
    }
}
