//! Tool schemas in a form that every provider accepts.
//!
//! Providers want a plain object with `properties` at the root. Any other root is widened to one that
//! admits the same calls and perhaps more; arguments are still checked against the original.

use std::borrow::Cow;
use std::collections::HashSet;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

const REFUSED_AT_ROOT: [&str; 7] = ["anyOf", "oneOf", "allOf", "$ref", "enum", "const", "not"];
/// Keywords whose values are data, not schemas.
const LITERALS: [&str; 4] = ["default", "examples", "const", "enum"];
const NAME_MAPS: [&str; 4] = ["properties", "patternProperties", "$defs", "definitions"];

pub(super) struct ToolSchema<'a> {
    root: Cow<'a, Value>,
    const_as_enum: bool,
}

impl<'a> ToolSchema<'a> {
    pub fn new(schema: &'a Value) -> Self {
        let is_plain = schema["type"] == "object"
            && schema["properties"].is_object()
            && REFUSED_AT_ROOT.iter().all(|keyword| schema.get(keyword).is_none());
        Self { root: if is_plain { Cow::Borrowed(schema) } else { Cow::Owned(flatten(schema)) }, const_as_enum: false }
    }

    /// Gemini ignores `const`, but obeys an `enum` of one value.
    pub fn with_const_as_enum(self) -> Self {
        Self { const_as_enum: true, ..self }
    }
}

impl Serialize for ToolSchema<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Node { value: &self.root, const_as_enum: self.const_as_enum, holds_names: false }.serialize(serializer)
    }
}

#[derive(Clone, Copy)]
struct Node<'a> {
    value: &'a Value,
    const_as_enum: bool,
    /// Its keys are names that the tool chose, not keywords.
    holds_names: bool,
}

impl Serialize for Node<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = match self.value {
            Value::Object(fields) => fields,
            Value::Array(items) => return serializer.collect_seq(items.iter().map(|value| Node { value, ..*self })),
            scalar => return scalar.serialize(serializer),
        };
        let mut map = serializer.serialize_map(None)?;
        for (key, value) in fields {
            let is_constant = key == "const" && (value.is_string() || value.is_number());
            if self.const_as_enum && is_constant && !fields.contains_key("enum") {
                map.serialize_entry("enum", &[value])?;
            } else if !self.holds_names && LITERALS.contains(&key.as_str()) {
                map.serialize_entry(key, value)?;
            } else {
                let holds_names = !self.holds_names && NAME_MAPS.contains(&key.as_str());
                map.serialize_entry(key, &Node { value, holds_names, ..*self })?;
            }
        }
        // OpenAI and Gemini refuse an array that does not say what it holds.
        if self.value["type"] == "array" && !fields.contains_key("items") {
            map.serialize_entry("items", &Map::new())?;
        }
        map.end()
    }
}

fn flatten(schema: &Value) -> Value {
    let mut fields = Fields { root: schema, properties: Map::new(), choices: Vec::new(), followed: HashSet::new() };
    let required = fields.gather(schema, 0);
    let mut flat = schema.as_object().cloned().unwrap_or_default();
    flat.retain(|keyword, _| !REFUSED_AT_ROOT.contains(&keyword.as_str()));
    flat.insert("type".into(), "object".into());
    let one_schema = |(name, mut forms): (String, Value)| match forms.as_array().map(Vec::len) {
        Some(1) => (name, forms[0].take()),
        _ => (name, json!({ "anyOf": forms })),
    };
    flat.insert("properties".into(), Value::Object(fields.properties.into_iter().map(one_schema).collect()));
    if !required.is_empty() {
        flat.insert("required".into(), required.into());
    }
    if !fields.choices.is_empty() {
        let lines: Vec<_> =
            schema["description"].as_str().map(str::to_owned).into_iter().chain(fields.choices).collect();
        flat.insert("description".into(), lines.join("\n").into());
    }
    Value::Object(flat)
}

struct Fields<'a> {
    root: &'a Value,
    /// For each property, the list of its different schemas.
    properties: Map<String, Value>,
    /// What the flat schema can no longer say, in words for the model.
    choices: Vec<String>,
    followed: HashSet<&'a str>,
}

impl<'a> Fields<'a> {
    /// Collects the properties of `schema` and its branches, and returns those that every call needs.
    fn gather(&mut self, schema: &'a Value, depth: usize) -> Vec<&'a str> {
        const DEEPEST: usize = 64;
        let list = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
        for (name, form) in schema["properties"].as_object().into_iter().flatten() {
            if let Value::Array(forms) = self.properties.entry(name).or_insert_with(|| json!([]))
                && !forms.contains(form)
            {
                forms.push(form.clone());
            }
        }
        let mut required: Vec<&str> = list("required").filter_map(Value::as_str).collect();
        let pointer = schema["$ref"].as_str().and_then(|target| target.strip_prefix('#'));
        let pointer = pointer.filter(|pointer| depth < DEEPEST && self.followed.insert(pointer));
        for part in list("allOf").chain(pointer.and_then(|pointer| self.root.pointer(pointer))) {
            required.extend(self.gather(part, depth + 1));
        }
        for keyword in ["anyOf", "oneOf"] {
            let branches: Vec<_> = list(keyword).map(|branch| self.gather(branch, depth + 1)).collect();
            let Some(first) = branches.first() else { continue };
            required.extend(first.iter().filter(|name| branches.iter().all(|branch| branch.contains(name))));
            if branches.iter().any(|branch| branch != first) {
                let sets: Vec<_> = branches.iter().map(|branch| format!("({})", branch.join(", "))).collect();
                self.choices.push(format!("Give one of these sets of fields: {}.", sets.join(" or ")));
            }
        }
        let mut seen = HashSet::new();
        required.retain(|name| seen.insert(*name));
        required
    }
}
