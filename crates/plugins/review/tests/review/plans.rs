use pier_review::{Plan, PlanError};
use serde_json::{Value, json};

const CHANGES: &str = "M\ta.py\nR090\told.py\tnew.py\nA\tlogo.png\nD\tgone.py\n";

fn preview() -> Value {
    json!({
        "schema_version": "1", "mode": "range", "from": "base", "to": "head", "merge_base": "fork",
        "total_files": 4, "reviewable_count": 2, "excluded_count": 2,
        "reviewable_files": [{"path": "a.py"}, {"path": "new.py"}],
        "excluded_files": [{"path": "logo.png", "exclude_reason": "binary"}, {"path": "gone.py", "exclude_reason": "deleted"}],
    })
}

fn select(preview: &Value, changes: &str) -> Result<Plan, PlanError> {
    Plan::select(&preview.to_string(), changes, ["base", "head", "fork"])
}

pub fn plan() -> Plan {
    select(&preview(), CHANGES).unwrap()
}

fn rules(files: &[&str], rule: &str) -> String {
    json!({"schema_version": "1", "groups": [{"source": "project", "files": files, "rule": rule}]}).to_string()
}

#[test]
fn a_plan_has_each_changed_file_once_and_each_rule_once() {
    let mut plan = plan();
    for path in ["a.py", "new.py"] {
        plan.add_rules(&[path], &rules(&[path], "Be exact.")).unwrap();
    }
    let expected = json!({
        "files": ["a.py", "new.py"],
        "skipped": {"gone.py": "deleted", "logo.png": "binary"},
        "groups": [{"source": "project", "files": ["a.py", "new.py"], "rule": "Be exact."}],
    });
    assert_eq!(json!(plan), expected);
}

#[test]
fn a_file_that_ocr_missed_is_reviewed_and_so_is_one_that_it_may_have_misjudged() {
    let plan = select(&preview(), &format!("{CHANGES}A\t{}\n", r#""say \"é\"\t\\\033.py""#)).unwrap();
    assert_eq!(json!(plan.files), json!(["a.py", "logo.png", "new.py", "say \"é\"\t\\\x1b.py"]));
    assert_eq!(json!(plan.skipped), json!({"gone.py": "deleted"}));
}

#[test]
fn only_git_says_what_is_deleted() {
    let plan = select(&preview(), &CHANGES.replace("D\tgone.py", "T\tgone.py")).unwrap();
    assert_eq!(json!(plan.files), json!(["a.py", "gone.py", "new.py"]));
}

#[test]
fn a_preview_that_does_not_add_up_is_refused() {
    let cases = [
        ("/schema_version", json!("2"), "output format"),
        ("/mode", json!("workspace"), "other commits"),
        ("/from", json!("main"), "other commits"),
        ("/to", json!("main"), "other commits"),
        ("/merge_base", json!("base"), "other commits"),
        ("/total_files", json!(5), "counts"),
        ("/reviewable_count", json!(1), "counts"),
        ("/reviewable_files/0/path", json!("../a.py"), "outside"),
        ("/excluded_files/0/path", json!("/a.py"), "outside"),
        ("/reviewable_files", json!(null), "cannot be read"),
        ("/mode", json!("x".repeat(6 << 20)), "6 MiB"),
    ];
    for (pointer, value, reason) in cases {
        let mut preview = preview();
        *preview.pointer_mut(pointer).unwrap() = value;
        let error = select(&preview, CHANGES).unwrap_err().to_string();
        assert!(error.contains(reason), "{pointer}: {error}");
    }
    assert_eq!(select(&preview(), "").unwrap_err().to_string(), "Open Code Review listed more files than git");
}

#[test]
fn rules_must_cover_the_files_exactly() {
    let wrong = [rules(&[], "x"), rules(&["a.py", "a.py"], "x"), rules(&["b.py"], "x"), rules(&["a.py"], " ")];
    for output in wrong {
        let error = plan().add_rules(&["a.py"], &output).unwrap_err();
        assert_eq!(error.to_string(), "Open Code Review did not give each file one rule");
    }
}
