use pier_schema::Validator;
use pier_testkit::fuzz_json;
use serde_json::json;

#[test]
fn any_schema_and_arguments_give_a_verdict() {
    let scalars = json!({
        "type": "object",
        "required": ["text"],
        "properties": {
            "text": { "type": "string", "minLength": 1, "maxLength": 9, "pattern": "^(?=a)[a-z]{1,5}\\d*$" },
            "count": { "type": ["integer", "null"], "minimum": 0, "exclusiveMaximum": 10, "multipleOf": 2 },
            "formats": { "prefixItems": [{ "format": "date-time" }, { "format": "email" }, { "format": "uri" }, { "format": "ipv6" }] },
        },
        "patternProperties": { "^x": { "enum": [1, "a", [null]] } },
        "additionalProperties": false,
    });
    let nested = json!({
        "$defs": { "a/b": { "anyOf": [{ "type": "boolean" }, { "items": { "$ref": "#" }, "uniqueItems": true, "minItems": 1 }] } },
        "properties": { "next": { "$ref": "#/$defs/a~1b" }, "kind": { "oneOf": [{ "const": 1 }, { "not": { "type": "number" } }] } },
        "if": { "required": ["kind"] },
        "then": { "allOf": [{ "dependentRequired": { "kind": ["next"] } }], "propertyNames": { "maxLength": 4 } },
    });
    let formats = ["2027-01-02T03:04:05.6+01:00", "a@b.example", "https://a.example/b?c#d", "fe80::1"];
    let samples = [
        json!([scalars, { "text": "ab1", "count": "4", "formats": formats, "x": 1 }]),
        json!([nested, { "kind": "a", "next": [{ "next": "true" }, { "next": [{}] }] }]),
    ];
    for sample in &samples {
        Validator::new(&sample[0]).unwrap().parse("probe", sample[1].clone()).unwrap();
    }
    fuzz_json(&samples, |pair| {
        if let Ok(Err(error)) = Validator::new(&pair[0]).map(|validator| validator.parse("probe", pair[1].clone())) {
            assert!(error.to_string().contains("\"probe\""));
        }
    });
}
