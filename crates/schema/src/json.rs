//! JSON values that are cheap to copy and have an identity, so that work on a value can be remembered.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Number, Value};

pub(crate) type Fields = IndexMap<String, Json>;

/// `5.0` is stored as `5`, so equality is JSON Schema's.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Json {
    Null,
    Bool(bool),
    Number(Number),
    String(Arc<String>),
    Array(Arc<Vec<Json>>),
    Object(Arc<Fields>),
}

impl Json {
    pub fn number(number: f64) -> Self {
        if number.fract() == 0.0 && number.abs() < i64::MAX as f64 {
            return Self::Number((number as i64).into());
        }
        Number::from_f64(number).map_or(Self::Null, Self::Number)
    }

    pub fn string(text: impl Into<String>) -> Self {
        Self::String(Arc::new(text.into()))
    }

    pub fn as_f64(&self) -> Option<f64> {
        if let Self::Number(number) = self { number.as_f64() } else { None }
    }

    pub fn is_container(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Object(_))
    }

    /// Equal scalars, or the very same container.
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Array(a), Self::Array(b)) => Arc::ptr_eq(a, b),
            (Self::Object(a), Self::Object(b)) => Arc::ptr_eq(a, b),
            _ => self == other,
        }
    }

    /// The narrowest of JSON Schema's types.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::Number(_) if self.as_f64().is_some_and(|number| number.fract() == 0.0) => "integer",
            Self::Number(_) => "number",
            Self::String(_) => "string",
            Self::Array(_) => "array",
            Self::Object(_) => "object",
        }
    }

    pub fn has_type(&self, name: &str) -> bool {
        name == self.type_name() || (name == "number" && matches!(self, Self::Number(_)))
    }

    pub fn into_value(self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => flag.into(),
            Self::Number(number) => number.into(),
            Self::String(text) => Arc::unwrap_or_clone(text).into(),
            Self::Array(items) => Arc::unwrap_or_clone(items).into_iter().map(Self::into_value).collect(),
            Self::Object(fields) => {
                Arc::unwrap_or_clone(fields).into_iter().map(|(name, field)| (name, field.into_value())).collect()
            }
        }
    }
}

impl From<Value> for Json {
    fn from(value: Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(flag),
            Value::Number(number) if number.is_f64() => number.as_f64().map_or(Self::Null, Self::number),
            Value::Number(number) => Self::Number(number),
            Value::String(text) => Self::string(text),
            Value::Array(items) => Self::Array(Arc::new(items.into_iter().map(Self::from).collect())),
            Value::Object(fields) => {
                Self::Object(Arc::new(fields.into_iter().map(|(name, field)| (name, field.into())).collect()))
            }
        }
    }
}

impl Hash for Json {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Null => {}
            Self::Bool(flag) => flag.hash(state),
            Self::Number(number) => number.hash(state),
            Self::String(text) => text.hash(state),
            Self::Array(items) => items.hash(state),
            Self::Object(fields) => {
                let hash_alone = |field: (&String, &Json)| {
                    let mut hasher = DefaultHasher::new();
                    field.hash(&mut hasher);
                    hasher.finish()
                };
                // A sum, because the order of fields does not count.
                fields.iter().map(hash_alone).fold(0, u64::wrapping_add).hash(state);
            }
        }
    }
}

/// A map key that compares with [`Json::is`]. It keeps its value alive, so no address is reused.
#[derive(Clone)]
pub(crate) struct Identity(pub Json);

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        self.0.is(&other.0)
    }
}

impl Eq for Identity {}

impl Hash for Identity {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.0 {
            Json::Array(items) => Arc::as_ptr(items).hash(state),
            Json::Object(fields) => Arc::as_ptr(fields).hash(state),
            scalar => scalar.hash(state),
        }
    }
}

/// The array with each item mapped. It keeps its identity when no item changes.
pub(crate) fn map_items(items: &Arc<Vec<Json>>, mut map: impl FnMut(usize, &Json) -> Json) -> Json {
    let mut mapped = Arc::clone(items);
    for (index, item) in items.iter().enumerate() {
        let next = map(index, item);
        if !next.is(item) {
            Arc::make_mut(&mut mapped)[index] = next;
        }
    }
    Json::Array(mapped)
}

/// The object with each field mapped, or removed on `None`. It keeps its identity when no field changes.
pub(crate) fn map_fields(fields: &Arc<Fields>, mut map: impl FnMut(&str, &Json) -> Option<Json>) -> Json {
    let mut mapped = Arc::clone(fields);
    for (name, field) in fields.iter() {
        match map(name, field) {
            Some(next) if next.is(field) => {}
            Some(next) => Arc::make_mut(&mut mapped)[name] = next,
            None => drop(Arc::make_mut(&mut mapped).shift_remove(name)),
        }
    }
    Json::Object(mapped)
}

pub(crate) fn nests_deeper_than(value: &Value, levels: usize) -> bool {
    let deeper = |inner| nests_deeper_than(inner, levels - 1);
    match value {
        Value::Array(items) => levels == 0 || items.iter().any(deeper),
        Value::Object(fields) => levels == 0 || fields.values().any(deeper),
        _ => false,
    }
}

/// A number as JavaScript prints it.
pub(crate) fn number_text(number: f64) -> String {
    ryu_js::Buffer::new().format(number).to_owned()
}
