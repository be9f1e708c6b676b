//! Conversions between scalars. `None` means that the value has no reading in that type.

use crate::json::{Json, number_text};

/// TypeBox's generous rules: `"3.5"` is the integer 3, and `"TRUE"` is true.
pub(super) fn loosely(type_name: &str, value: &Json) -> Option<Json> {
    if value.has_type(type_name) {
        return None;
    }
    let text = if let Json::String(text) = value { Some(text.as_str()) } else { None };
    let says = |word: &str| text.is_some_and(|text| text.eq_ignore_ascii_case(word));
    let truth = match value {
        Json::Null => Some(false),
        Json::Bool(flag) => Some(*flag),
        _ if says("false") || says("0") || value.as_f64() == Some(0.0) => Some(false),
        _ if says("true") || says("1") || value.as_f64() == Some(1.0) => Some(true),
        _ => None,
    };
    let number = || {
        let written = text.and_then(|text| parse_number(text).or_else(|| parse_bigint(text)));
        written.or(value.as_f64()).or(truth.map(f64::from))
    };
    match type_name {
        "string" if *value == Json::Null => Some(Json::string("null")),
        "string" => as_text(value),
        "number" => number().map(Json::number),
        "integer" => number().map(f64::trunc).map(Json::number),
        "boolean" => truth.map(Json::Bool),
        "null" if says("false") => None,
        "null" => (truth == Some(false) || ["", "null", "undefined"].into_iter().any(says)).then_some(Json::Null),
        _ => None,
    }
}

/// Ajv's rules, which never round.
pub(super) fn strictly(type_name: &str, value: &Json) -> Option<Json> {
    match (type_name, value) {
        ("number" | "integer", Json::String(text)) if !trim(text).is_empty() => {
            parse_number(text).map(Json::number).filter(|number| number.has_type(type_name))
        }
        ("boolean", Json::String(text)) => text.parse().ok().map(Json::Bool),
        ("null", Json::String(text)) => text.is_empty().then_some(Json::Null),
        ("string", Json::Null) => Some(Json::string("")),
        ("integer", Json::Number(_)) | (_, Json::String(_)) => None,
        _ => loosely(type_name, value),
    }
}

fn as_text(value: &Json) -> Option<Json> {
    match value {
        Json::Bool(flag) => Some(Json::string(flag.to_string())),
        // Every digit of a long id is kept, where JavaScript would round it.
        Json::Number(number) if !number.is_f64() => Some(Json::string(number.to_string())),
        _ => value.as_f64().map(number_text).map(Json::string),
    }
}

fn trim(text: &str) -> &str {
    text.trim_matches(jsonschema_regex::is_ecma_whitespace)
}

/// JavaScript's `Number(text)`, where that is finite.
fn parse_number(text: &str) -> Option<f64> {
    let text = trim(text);
    let radix = match text.as_bytes() {
        [] => return Some(0.0),
        [b'0', b'x' | b'X', _, ..] => 16,
        [b'0', b'o' | b'O', _, ..] => 8,
        [b'0', b'b' | b'B', _, ..] => 2,
        _ => return text.parse().ok().filter(|number: &f64| number.is_finite()),
    };
    let digits = Some(&text[2..]).filter(|digits| !digits.starts_with('+'))?;
    u128::from_str_radix(digits, radix).ok().map(|number| number as f64)
}

/// A literal such as `12n`, if a JavaScript number holds it exactly.
fn parse_bigint(text: &str) -> Option<f64> {
    let digits = text.strip_suffix('n')?;
    let number = digits.parse::<i64>().ok()?;
    (number.to_string() == digits && number.unsigned_abs() < 1 << f64::MANTISSA_DIGITS).then_some(number as f64)
}
