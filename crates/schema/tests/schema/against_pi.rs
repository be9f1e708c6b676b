use std::process::Command;

use pier_schema::Validator;
use serde_json::{Value, json};

#[test]
fn seeded_schemas_and_values_come_out_as_in_pi() {
    let output = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../node_modules/.bin/node"))
        .args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/schema/cases.mjs"), "1", "1500"])
        .output()
        .expect("the root node_modules is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let (mut coerced, mut refused, mut differences) = (0, 0, Vec::new());
    let mut compiled = (Value::Null, Validator::new(&Value::Null));
    for case in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>() {
        let case = case.unwrap();
        if compiled.0 != case["schema"] {
            compiled = (case["schema"].clone(), Validator::new(&case["schema"]));
        }
        let outcome = match compiled.1.as_ref().map(|validator| validator.parse("probe", case["arguments"].clone())) {
            Ok(Ok(value)) => json!({ "value": value }),
            Ok(Err(error)) => json!({ "error": error.to_string() }),
            Err(error) => json!({ "error": error.to_string() }),
        };
        coerced += usize::from(outcome.get("value").is_some_and(|value| *value != case["arguments"]));
        refused += usize::from(outcome.get("error").is_some());
        // As text, so that the order of fields counts.
        let (ours, theirs) = (outcome.to_string(), case["outcome"].to_string());
        if ours != theirs {
            differences.push(format!("{} on {}\n  Pi:   {theirs}\n  Pier: {ours}", case["schema"], case["arguments"]));
        }
    }
    differences.sort_by_key(String::len);
    assert!(
        differences.is_empty(),
        "{} differ:\n{}",
        differences.len(),
        differences[..differences.len().min(8)].join("\n")
    );
    assert!(coerced > 250 && refused > 250, "the cases are lopsided: {coerced} coerced, {refused} refused");
}
