use pier_review::{Anchors, ChangedFile, Findings, Report, Side, code_span, inert};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, TextMergeStream};
use serde_json::{Value, json};

use crate::jumble;
use crate::plans::plan;

const PATCH: &str = "@@ -2,2 +2,3 @@ def a():\n x\n-y\n+@@ -90,1 +90,1 @@\n+z\n@@ -20 +21,0 @@\n-w";

fn anchors() -> Anchors {
    let file = |name: &str, patch: Option<&str>| ChangedFile { filename: name.into(), patch: patch.map(Into::into) };
    Anchors::of(vec![file("a.py", Some(PATCH)), file("logo.png", None)])
}

fn finding(line: u64, severity: &str, body: &str) -> Value {
    json!({"path": "a.py", "line": line, "side": "RIGHT", "severity": severity, "body": body})
}

fn found(findings: Vec<Value>) -> Findings {
    serde_json::from_value(json!({"summary": "Not yet.", "findings": findings})).unwrap()
}

#[test]
fn only_the_lines_of_hunks_are_anchors() {
    let lines = |path, side| (0..100).filter(|line| anchors().has(path, side, *line)).collect::<Vec<_>>();
    assert_eq!(lines("a.py", Side::Left), [2, 3, 20]);
    assert_eq!(lines("a.py", Side::Right), [2, 3, 4]);
    assert!(lines("logo.png", Side::Right).is_empty() && lines("b.py", Side::Right).is_empty());
}

#[test]
fn a_finding_is_inline_if_it_has_an_anchor_and_otherwise_in_the_summary() {
    let findings = vec![finding(2, "low", "Two."), finding(50, "medium", "Fifty."), finding(4, "high", "Four.")];
    let report = Report::new("abc", "main", &plan(), found(findings));
    let comment = |line, body| json!({"path": "a.py", "line": line, "side": "RIGHT", "body": body});
    assert_eq!(report.comments(&anchors()), [comment(4, "**High**\n\nFour."), comment(2, "**Low**\n\nTwo.")]);
    assert_eq!(
        report.body(&anchors()),
        "Not yet.\n\nReviewed 2 of 4 changed files at abc. Left out: `logo.png` (binary); `gone.py` (deleted).\n\n\
         ---\n\n**Medium** in `a.py`, line 50\n\nFifty."
    );
}

#[test]
fn findings_are_held_to_their_limits_and_the_largest_review_fits_github() {
    let largest = found(vec![finding(50, "low", &"<".repeat(3_000)); 20]);
    assert_eq!(largest.check(), Ok(()));
    assert!(Report::new("abc", "main", &plan(), largest).body(&anchors()).chars().count() <= 65_000);
    let too_long = finding(1, "low", &"é".repeat(3_001));
    for findings in [vec![finding(1, "low", "x"); 21], vec![too_long], vec![finding(0, "low", "x")]] {
        assert!(found(findings).check().is_err());
    }
}

#[test]
fn code_is_posted_as_it_is() {
    let text = "Use `Vec<@T>`, **not** [this](https://example.com):\n\n```suggestion\n@cache\nvec![<a>]\n```";
    assert_eq!(inert(text), text);
    assert_eq!([code_span("a`b"), code_span("a\n\n@b")], ["`` a`b ``", "`a\u{fffd}\u{fffd}@b`"]);
}

#[test]
fn no_text_keeps_a_mention_an_image_or_html() {
    let pieces = [
        "@ann",
        "&#64;ann",
        "&commat;ann",
        "![a](b)",
        "!",
        "[a]",
        "<img src=x>",
        "<a b=\"",
        "\">",
        "<!--",
        "-->",
        "`",
        "``",
        "```",
        "\n",
        "\n\n",
        "    ",
        "\\",
        "|",
        "\n|-|\n",
        "> ",
    ];
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..3_000 {
        let text = inert(&jumble(&mut random, &pieces, 14));
        let mut is_code = false;
        for event in TextMergeStream::new(Parser::new_ext(&text, Options::ENABLE_TABLES)) {
            match event {
                Event::Start(Tag::CodeBlock(_)) => is_code = true,
                Event::End(TagEnd::CodeBlock) => is_code = false,
                Event::Text(words) => assert!(is_code || !words.contains("@ann"), "{text:?}"),
                Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }) => panic!("{text:?}"),
                _ => {}
            }
        }
    }
}
