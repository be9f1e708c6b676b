//! Coerces and validates tool arguments as Pi does.
//!
//! The checker is Pier's own because the model must read Pi's error lines, coercion asks about single subschemas,
//! and tools come with schemas that a validator bound to the meta-schema refuses outright.

mod check;
mod coerce;
mod compile;
mod deadline;
mod format;
mod json;
mod node;
mod pattern;
mod resolve;

use std::time::Duration;

use serde_json::Value;

use crate::check::Checker;
use crate::deadline::Deadline;
use crate::json::{Json, nests_deeper_than};
use crate::node::{NodeId, Nodes};

/// As deep as `serde_json` parses.
const DEEPEST_JSON: usize = 128;
const LONGEST_CHECK: Duration = Duration::from_secs(10);

/// A schema against which no call can be checked.
#[derive(Debug, thiserror::Error)]
pub enum SchemaError {
    #[error("a schema must be an object or a boolean, got {0}")]
    NotASchema(String),
    #[error("the pattern {0} is not a regular expression that Pier can run")]
    Pattern(String),
    #[error("the schema is nested more than {DEEPEST_JSON} levels deep")]
    TooDeep,
}

/// Arguments that a tool cannot take. The message is for the model.
#[derive(Debug, thiserror::Error)]
pub enum InvalidArguments {
    #[error(
        "Validation failed for tool \"{tool}\":\n  - {}\n\nReceived arguments:\n{received:#}",
        faults.join("\n  - ")
    )]
    Mismatch { tool: String, faults: Vec<String>, received: Value },
    #[error("Invalid arguments for tool \"{tool}\": they are too large or too deeply nested to check")]
    TooComplex { tool: String },
}

/// A tool's compiled JSON Schema.
pub struct Validator {
    nodes: Nodes,
    longest_check: Duration,
}

impl Validator {
    pub fn new(schema: &Value) -> Result<Self, SchemaError> {
        if nests_deeper_than(schema, DEEPEST_JSON) {
            return Err(SchemaError::TooDeep);
        }
        Ok(Self { nodes: compile::compile(schema)?, longest_check: LONGEST_CHECK })
    }

    /// Whether even small arguments can take seconds to check.
    pub fn may_be_slow(&self) -> bool {
        self.nodes.has_patterns
    }

    /// The coerced arguments, if they are valid.
    pub fn parse(&self, tool_name: &str, arguments: Value) -> Result<Value, InvalidArguments> {
        let too_complex = || InvalidArguments::TooComplex { tool: tool_name.to_owned() };
        if nests_deeper_than(&arguments, DEEPEST_JSON) {
            return Err(too_complex());
        }
        let received = Json::from(arguments);
        let mut checker = Checker::new(&self.nodes, Deadline::after(self.may_be_slow().then_some(self.longest_check)));
        let coerced = coerce::coerce(&mut checker, &received);
        let faults = (!checker.passes(NodeId::ROOT, &coerced)).then(|| checker.faults(NodeId::ROOT, &coerced));
        if checker.gave_up() {
            return Err(too_complex());
        }
        if let Some(faults) = faults {
            let faults = faults.iter().map(ToString::to_string).collect();
            return Err(InvalidArguments::Mismatch {
                tool: tool_name.to_owned(),
                faults,
                received: received.into_value(),
            });
        }
        // With no other owner left, long strings move out instead of being copied.
        drop((checker, received));
        Ok(coerced.into_value())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each search takes all the steps that one may, so the whole check would take hours.
    #[test]
    fn a_check_with_slow_patterns_ends_at_its_deadline() {
        let pattern = r"^(?=a)(a+)+\1$";
        let words = || (0..100_000).map(|number| format!("{}{number}!", "a".repeat(40)));
        let cases: [(Value, Value); 2] = [
            (json!({ "items": { "not": { "pattern": pattern } } }), words().collect()),
            (json!({ "patternProperties": { pattern: {} } }), words().map(|name| (name, 1)).collect()),
        ];
        for (schema, arguments) in cases {
            let validator = Validator { longest_check: Duration::from_millis(50), ..Validator::new(&schema).unwrap() };
            assert!(
                matches!(validator.parse("probe", arguments), Err(InvalidArguments::TooComplex { .. })),
                "{schema}"
            );
        }
    }

    #[test]
    fn a_check_without_patterns_has_no_deadline() {
        let validator = Validator::new(&json!({ "type": "integer" })).unwrap();
        assert_eq!(Validator { longest_check: Duration::ZERO, ..validator }.parse("probe", json!(1)).unwrap(), 1);
    }
}
