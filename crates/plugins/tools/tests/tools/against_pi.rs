//! The same files and arguments go to Pi's tools and to Pier's. Whole results and resulting files must agree.

use std::process::Command;

use fastrand::Rng;
use serde::Serialize;
use serde_json::{Value, json};

use crate::fixture::{Fixture, edit};

#[derive(Serialize)]
struct Case {
    file: &'static str,
    content: String,
    tool: &'static str,
    args: Value,
}

fn case(content: &str, tool: &'static str, args: Value) -> Case {
    Case { file: "f", content: content.to_owned(), tool, args }
}

fn run_in_pi(fixture: &Fixture, cases: &[Case]) -> Value {
    fixture.put("../cases.json", serde_json::to_vec(cases).unwrap());
    let output = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../../node_modules/.bin/node"))
        .args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools/pi.mjs"), "../cases.json"])
        .current_dir(&fixture.paths.workdir)
        .envs([("HOME", &fixture.paths.home), ("TMPDIR", &fixture.paths.home)])
        .output()
        .expect("the root node_modules is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// Without what differs from run to run, and without prose that is Pier's own.
fn comparable(mut value: Value) -> Value {
    if let Some(log) = value.pointer("/result/details/fullOutputPath").and_then(Value::as_str) {
        value = serde_json::from_str(&value.to_string().replace(log, "LOG")).unwrap();
    }
    match value {
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(name, _)| name != "wall_time_seconds" && name != "description")
            .map(|(name, field)| (name, comparable(field)))
            .collect(),
        other => other,
    }
}

/// Where two values first differ, in a few words.
fn difference(theirs: &Value, ours: &Value) -> Option<String> {
    match (theirs, ours) {
        _ if theirs == ours => None,
        (Value::Object(a), Value::Object(b)) => a
            .keys()
            .chain(b.keys())
            .find_map(|name| difference(&theirs[name], &ours[name]).map(|inner| format!(".{name}{inner}"))),
        _ => {
            let end = |value: &Value| value.to_string().chars().rev().take(300).collect::<Vec<_>>();
            let [theirs, ours] = [theirs, ours].map(|value| end(value).into_iter().rev().collect::<String>());
            Some(format!("\n  Pi:   {theirs}\n  Pier: {ours}"))
        }
    }
}

async fn assert_agree(cases: Vec<Case>) {
    let fixture = Fixture::new().await;
    let pi = run_in_pi(&fixture, &cases);
    let mut differences = Vec::new();
    for (index, case) in cases.into_iter().enumerate() {
        fixture.put(case.file, &case.content);
        let result = fixture.call(case.tool, case.args.clone()).await;
        let ours = comparable(json!({ "result": result, "content": fixture.get(case.file) }));
        let theirs = comparable(pi["outcomes"][index].clone());
        if ours != theirs {
            differences.push(format!("case {index}, {} {}", case.args, difference(&theirs, &ours).unwrap_or_default()));
        }
    }
    assert!(
        differences.is_empty(),
        "{} differ:\n{}",
        differences.len(),
        differences[..differences.len().min(12)].join("\n")
    );
}

#[tokio::test]
async fn the_tools_have_pis_order_and_parameters() {
    let fixture = Fixture::new().await;
    let pi = run_in_pi(&fixture, &[]);
    let ours = fixture.tools.tools().into_iter().map(|spec| comparable(json!(*spec.tool))).collect::<Vec<_>>();
    assert_eq!(ours, pi["tools"].as_array().unwrap().iter().cloned().map(comparable).collect::<Vec<_>>());
}

#[tokio::test]
async fn read_pages_as_pi_does() {
    let mut rng = Rng::with_seed(1);
    let mut cases = Vec::new();
    for _ in 0..120 {
        let shapes = [(0, 0), (1, 3), (5, 9), (2000, 2), (2001, 2), (2500, 40), (4100, 1), (3, 40_000)];
        let (lines, width) = rng.choice(shapes).unwrap();
        let line = |_| rng.choice(["a", "é", "b"]).unwrap().repeat(rng.usize(..=width));
        let content = (0..lines).map(line).collect::<Vec<_>>().join("\n") + rng.choice(["", "\n", "\n\n"]).unwrap();
        let mut number = || rng.choice([None, None, Some(0), Some(1), Some(2), Some(lines), Some(2000), Some(2001)]);
        cases.push(case(&content, "read", json!({ "path": "f", "offset": number(), "limit": number() })));
    }
    for length in 51_198..=51_202 {
        for end in ["", "\n", "\nmore"] {
            cases.push(case(&("x".repeat(length) + end), "read", json!({ "path": "f" })));
        }
    }
    for path in ["./f", "no/../f", "~/work/f", "missing", "f/inside"] {
        cases.push(case("\u{feff}one\r\ntwo", "read", json!({ "path": path, "limit": "1" })));
    }
    let look_alikes = [("1\u{202f}PM.txt", "1 PM.txt"), ("d\u{2019}e\u{301}", "d'é"), ("a b", "a\u{a0}b")];
    cases.extend(look_alikes.map(|(file, path)| Case { file, ..case("found", "read", json!({ "path": path })) }));
    assert_agree(cases).await;
}

#[tokio::test]
async fn edit_and_write_change_files_as_pi_does() {
    let mut rng = Rng::with_seed(2);
    let mut cases = Vec::new();
    for _ in 0..300 {
        let endings = rng.choice([&["\n"][..], &["\r\n"], &["\n", "\r\n"], &["\r"]]).unwrap();
        let count = rng.usize(1..40);
        let lines = (0..count).map(|line| format!("<{line}> é ({line}){}", rng.choice(endings).unwrap()));
        let body = lines.collect::<String>();
        let content =
            [rng.choice(["", "\u{feff}"]).unwrap(), if rng.bool() { &body } else { body.trim_end() }].concat();
        let edits = (0..rng.usize(1..4)).map(|index| {
            let line = rng.usize(..=count);
            let old = match rng.u8(..20) {
                0 => "é".to_owned(),
                1 => String::new(),
                2..6 => format!("({line})\n<{}>", line + 1),
                6..10 => format!("<{line}> é ({line})\r\n"),
                _ => format!("<{line}>"),
            };
            let new = rng.choice(["", "N", "N\n", "N\nN2\r\nN3"]).unwrap().replace('N', &format!("new{index}"));
            json!({ "oldText": old, "newText": new })
        });
        cases.push(case(&content, "edit", json!({ "path": "f", "edits": edits.collect::<Vec<_>>() })));
    }
    let one = json!({ "oldText": "one", "newText": "1" });
    let forms = [
        json!({ "path": "f", "oldText": "one", "newText": "1" }),
        json!({ "path": "f", "edits": one }),
        json!({ "path": "f", "edits": one.to_string() }),
        json!({ "path": "f", "edits": json!([one]).to_string(), "oldText": "two", "newText": "2" }),
        json!({ "path": "f", "edits": "not JSON" }),
        json!({ "path": "f", "edits": [] }),
        json!({ "path": "f", "oldText": "one" }),
        edit("missing", "one", "1"),
        edit("f", "one\ntwo\n", ""),
    ];
    cases.extend(forms.map(|args| case("one\ntwo\n", "edit", args)));
    let fuzzy = [
        ("say \u{201c}hi\u{201d} \u{2014} it\u{2019}s\nkeep \u{2018}this\u{2019}  \n", "\"hi\" - it's"),
        ("a  \r\nb\t\r\nc\r\n", "a\nb\nc"),
        ("cafe\u{301} \u{fb01}n\u{a0}\u{ff21}\n", "café fin A"),
        ("\u{1112}\u{1161}\u{11ab}\n", "\u{d55c}"),
        ("wait\u{2026}\n", "wait."),
        ("it's\nit\u{2019}s\n", "it's"),
    ];
    cases.extend(fuzzy.map(|(content, old)| case(content, "edit", edit("f", old, "X"))));
    cases.push(case("old", "write", json!({ "path": "f", "content": "né\r\n" })));
    cases.push(case("old", "write", json!({ "path": "new/deep/f", "content": 5 })));
    assert_agree(cases).await;
}

#[tokio::test]
async fn bash_reports_as_pi_does() {
    let commands = [
        "true",
        "pwd; cat",
        "echo problem >&2; exit 3",
        "exit 1",
        "kill -TERM $$",
        r"printf '\357\273\277a\377b\303'",
        "seq 2000",
        "seq 2001",
        "seq 300000; exit 2",
        "seq -f '%0100g' 1000",
        "echo first; printf 'é%.0s' $(seq 40000)",
        "sleep 1 & echo done",
    ];
    let mut cases = Vec::from(commands.map(|command| case("", "bash", json!({ "command": command }))));
    cases.push(case("", "bash", json!({ "command": "sleep 30", "timeout": 0.1 })));
    cases.push(case("", "bash", json!({ "command": "true", "timeout": 0 })));
    assert_agree(cases).await;
}
