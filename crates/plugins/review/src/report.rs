//! A review: what Codex found, and the request that posts it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::anchors::{Anchors, Side};
use crate::inert::{code_span, inert};
use crate::plan::Plan;

const MOST_FINDINGS: usize = 20;
const MOST_BODY_CHARACTERS: usize = 3_000;
const MOST_SUMMARY_CHARACTERS: usize = 6_000;
const SKIPPED_FILES_NAMED: usize = 20;

/// Codex's answer.
#[derive(Clone, Serialize, Deserialize)]
pub struct Findings {
    summary: String,
    findings: Vec<Finding>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Finding {
    path: String,
    line: u64,
    side: Side,
    severity: Severity,
    body: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Severity {
    High,
    Medium,
    Low,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Report {
    pub head: String,
    /// The base branch whose rules it follows.
    pub base: String,
    found: Findings,
    coverage: String,
}

impl Findings {
    /// The error is for Codex, which gets one turn to correct it.
    pub fn check(&self) -> Result<(), String> {
        let fits = |text: &str, most| (1..=most).contains(&text.trim().chars().count());
        if !fits(&self.summary, MOST_SUMMARY_CHARACTERS) {
            return Err(format!("the summary must have 1 to {MOST_SUMMARY_CHARACTERS} characters"));
        }
        if self.findings.len() > MOST_FINDINGS {
            return Err(format!("give at most {MOST_FINDINGS} findings: keep the most severe"));
        }
        let is_sound = |finding: &Finding| {
            fits(&finding.body, MOST_BODY_CHARACTERS) && fits(&finding.path, 1_000) && finding.line > 0
        };
        if !self.findings.iter().all(is_sound) {
            return Err(format!(
                "each finding needs a path, a line from 1 up, and a body of 1 to {MOST_BODY_CHARACTERS} characters"
            ));
        }
        Ok(())
    }
}

impl Report {
    pub fn new(head: &str, base: &str, plan: &Plan, mut found: Findings) -> Self {
        found.findings.sort_by_key(|finding| finding.severity);
        let (reviewed, changed) = (plan.files.len(), plan.files.len() + plan.skipped.len());
        let coverage = format!("Reviewed {reviewed} of {} at {head}.{}", count(changed, "changed file"), skipped(plan));
        Self { head: head.into(), base: base.into(), found, coverage }
    }

    /// Such as "2 findings".
    pub(crate) fn tally(&self) -> String {
        count(self.found.findings.len(), "finding")
    }

    /// The review's text, with the findings that have no anchor.
    pub fn body(&self, anchors: &Anchors) -> String {
        let mut parts = vec![self.found.summary.trim().to_owned(), self.coverage.clone()];
        for finding in self.found.findings.iter().filter(|finding| !finding.is_on(anchors)) {
            let Finding { path, line, side, severity, body } = finding;
            let old = if *side == Side::Left { " of the old version" } else { "" };
            parts.push(format!("---\n\n**{severity:?}** in {}, line {line}{old}\n\n{}", code_span(path), body.trim()));
        }
        inert(&parts.join("\n\n"))
    }

    /// The findings that have an anchor, as GitHub takes them.
    pub fn comments(&self, anchors: &Anchors) -> Vec<Value> {
        let comment = |Finding { path, line, side, severity, body }: &Finding| {
            let body = inert(&format!("**{severity:?}**\n\n{}", body.trim()));
            json!({"path": path, "line": line, "side": side, "body": body})
        };
        self.found.findings.iter().filter(|finding| finding.is_on(anchors)).map(comment).collect()
    }
}

impl Finding {
    fn is_on(&self, anchors: &Anchors) -> bool {
        anchors.has(&self.path, self.side, self.line)
    }
}

/// Names what was left out, so that nobody takes silence about a file for approval.
pub(crate) fn skipped(plan: &Plan) -> String {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for (path, reason) in plan.skipped.iter().take(SKIPPED_FILES_NAMED) {
        by_reason.entry(wording(reason)).or_default().push(code_span(path));
    }
    let mut parts: Vec<_> =
        by_reason.iter().map(|(reason, paths)| format!("{} ({reason})", paths.join(", "))).collect();
    if plan.skipped.len() > SKIPPED_FILES_NAMED {
        parts.push(format!("and {} more", plan.skipped.len() - SKIPPED_FILES_NAMED));
    }
    if parts.is_empty() { String::new() } else { format!(" Left out: {}.", parts.join("; ")) }
}

fn wording(exclude_reason: &str) -> &str {
    match exclude_reason {
        "unsupported_ext" => "not code",
        "default_path" => "tests or generated",
        "provider_directory" => "dependencies",
        "user_exclude" => "excluded by the rules",
        other => other,
    }
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
