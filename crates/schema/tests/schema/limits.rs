use pier_schema::{InvalidArguments, SchemaError, Validator};
use serde_json::{Map, Value, json};

fn parse(schema: &Value, arguments: Value) -> Result<Value, InvalidArguments> {
    Validator::new(schema).unwrap().parse("probe", arguments)
}

fn faults(schema: &Value, arguments: Value) -> Vec<String> {
    match parse(schema, arguments) {
        Err(InvalidArguments::Mismatch { faults, .. }) => faults,
        other => panic!("expected a mismatch, got {other:?}"),
    }
}

fn nested(levels: usize, leaf: Value) -> Value {
    (0..levels).fold(leaf, |inner, _| Value::Object(Map::from_iter([("next".to_owned(), inner)])))
}

/// Both object branches go into `next`, so a walk that forgets takes 2^depth steps.
fn forking_schema() -> Value {
    let branch =
        |name: &str| json!({ "type": "object", "properties": { "next": { "$ref": "#" }, name: { "type": "string" } } });
    json!({ "oneOf": [branch("a"), { "allOf": [branch("b")], "minProperties": 2 }, { "type": "integer" }] })
}

#[test]
fn a_validator_can_be_shared_between_threads() {
    let validator = Validator::new(&json!({ "type": "integer" })).unwrap();
    let parsed = std::thread::scope(|scope| scope.spawn(|| validator.parse("probe", json!("4"))).join());
    assert_eq!(parsed.unwrap().unwrap(), json!(4));
}

#[test]
fn a_deep_value_under_a_recursive_union_is_coerced_and_explained() {
    assert_eq!(parse(&forking_schema(), nested(90, json!("7"))).unwrap(), nested(90, json!(7)));
    let path = vec!["next"; 90].join(".");
    assert_eq!(faults(&forking_schema(), nested(90, json!("x"))), [format!("{path}: expected object, got string")]);
}

#[test]
fn nesting_past_the_limits_is_refused() {
    assert!(matches!(parse(&json!({}), nested(129, json!(1))), Err(InvalidArguments::TooComplex { .. })));
    assert!(matches!(Validator::new(&nested(129, json!(1))), Err(SchemaError::TooDeep)));

    let link = |index: usize| (index.to_string(), json!({ "anyOf": [{ "$ref": format!("#/$defs/{}", index + 1) }] }));
    let chain = json!({ "$ref": "#/$defs/0", "$defs": (0..5000).map(link).collect::<Map<_, _>>() });
    assert!(matches!(parse(&chain, json!(1)), Err(InvalidArguments::TooComplex { .. })));
}

#[test]
fn a_reference_to_itself_ends() {
    assert_eq!(faults(&json!({ "$ref": "#" }), json!({})), ["root: circular reference"]);
    assert_eq!(parse(&json!({ "anyOf": [{ "$ref": "#" }, { "type": "integer" }] }), json!("3")).unwrap(), json!(3));
}

#[test]
fn a_reference_outside_the_schema_is_never_followed() {
    let manifest = concat!("file://", env!("CARGO_MANIFEST_DIR"), "/../../package.json");
    let schema = json!({ "properties": { "a": { "$ref": manifest } } });
    assert_eq!(parse(&schema, json!({ "b": 1 })).unwrap(), json!({ "b": 1 }));
    assert_eq!(faults(&schema, json!({ "a": 1 })), [format!("a: unresolved reference {manifest}")]);
}

#[test]
fn a_long_array_is_checked_for_repeats_and_lists_its_first_faults() {
    let items: Value = (0..50_000).map(|id| json!({ "id": id })).collect();
    assert_eq!(parse(&json!({ "uniqueItems": true }), items.clone()).unwrap(), items);
    assert_eq!(faults(&json!({ "items": { "required": ["name"] } }), items).len(), 100);
}

#[test]
fn a_pattern_that_backtracks_does_not_hang() {
    for pattern in ["^(a+)+$", "^(?=a)(a+)+\\1$"] {
        let found = faults(&json!({ "pattern": pattern }), json!("a".repeat(200) + "!"));
        assert_eq!(found, [format!("root: expected to match {pattern}")]);
    }
}

#[test]
fn numbers_keep_their_digits_and_lose_an_empty_fraction() {
    let schema = json!({ "prefixItems": [{ "type": "string" }, { "type": "integer" }, { "type": "number" }] });
    let parsed = parse(&schema, json!([1234567890123456789_u64, u64::MAX, 5.0])).unwrap();
    assert_eq!(parsed, json!(["1234567890123456789", u64::MAX, 5]));
}

#[test]
fn a_broken_schema_names_its_fault() {
    let error = |schema| Validator::new(&schema).err().unwrap().to_string();
    assert_eq!(
        error(json!({ "properties": { "a": "string" } })),
        "a schema must be an object or a boolean, got \"string\""
    );
    assert_eq!(error(json!({ "pattern": "(" })), "the pattern ( is not a regular expression that Pier can run");
}
