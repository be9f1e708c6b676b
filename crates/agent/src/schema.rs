//! Providers take only an object as a tool's arguments, so any other value travels inside one.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

const FIELD: &str = "value";

/// How a value is read from a call's arguments.
#[derive(Clone, Copy)]
pub(crate) enum Packing {
    Whole,
    InField,
    Nothing,
}

impl Packing {
    /// Also gives the schema of the arguments that carry a value of `schema`.
    pub fn of(mut schema: Value) -> (Self, Value) {
        if schema["type"] == "null" {
            return (Self::Nothing, json!({ "type": "object", "properties": {} }));
        }
        if let Some(fields) = schema.as_object_mut() {
            fields.shift_remove("$schema");
        }
        if is_object(&schema) {
            schema["type"] = "object".into();
            return (Self::Whole, schema);
        }
        move_root_references(&mut schema);
        let mut packed = json!({ "type": "object", "required": [FIELD] });
        for name in ["$defs", "definitions"] {
            if let Some(definitions) = schema.as_object_mut().and_then(|fields| fields.shift_remove(name)) {
                packed[name] = definitions;
            }
        }
        packed["properties"] = json!({ FIELD: schema });
        (Self::InField, packed)
    }

    pub fn unpack(self, mut arguments: Value) -> Result<Value, String> {
        match self {
            Self::Whole => Ok(arguments),
            Self::InField => {
                arguments.get_mut(FIELD).map(Value::take).ok_or_else(|| format!("missing field `{FIELD}`"))
            }
            Self::Nothing => Ok(Value::Null),
        }
    }
}

pub(crate) fn of_type<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// The error names the field that does not fit.
pub(crate) fn parse<T: DeserializeOwned>(value: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| error.to_string())
}

fn is_object(schema: &Value) -> bool {
    let is_union_of_objects =
        |name: &&str| schema[*name].as_array().is_some_and(|branches| branches.iter().all(is_object));
    schema["type"] == "object" || ["anyOf", "oneOf", "allOf"].iter().any(is_union_of_objects)
}

fn move_root_references(schema: &mut Value) {
    if schema.get("$ref").is_some_and(|target| target == "#") {
        schema["$ref"] = format!("#/properties/{FIELD}").into();
    }
    match schema {
        Value::Array(items) => items.iter_mut().for_each(move_root_references),
        Value::Object(fields) => fields.values_mut().for_each(move_root_references),
        _ => {}
    }
}
