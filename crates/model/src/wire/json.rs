//! Reads and writes JSON without copying its text.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::{Image, ModelError, ModelErrorKind};

pub(super) fn decode<'a, T: Deserialize<'a>>(data: &'a [u8]) -> Result<T, ModelError> {
    serde_json::from_slice(data).map_err(|error| {
        // A gateway's errors have shapes of their own.
        if error.is_data() && memchr::memmem::find(data, br#""error""#).is_some() {
            return reported(data);
        }
        ModelError::new(ModelErrorKind::Transient, format!("cannot read an event of the reply: {error}"))
    })
}

pub(super) fn decode_raw<'a, T: Deserialize<'a>>(raw: &'a RawValue) -> Result<T, ModelError> {
    decode(raw.get().as_bytes())
}

/// The failure that an event in a stream reports.
pub(super) fn reported(error: &[u8]) -> ModelError {
    ModelError::from_body(None, &String::from_utf8_lossy(error))
}

/// Takes out the fields with these names, in this order. Bodies keep Pi's order of fields, which payload hooks see.
pub(super) fn take_fields(fields: &mut Map<String, Value>, names: &[&str]) -> Map<String, Value> {
    names.iter().filter_map(|name| fields.shift_remove_entry(*name)).collect()
}

/// A string in an event, borrowed unless it has escapes. `null` reads as empty.
#[derive(Default)]
pub(super) struct Str<'a>(Cow<'a, str>);

impl<'de: 'a, 'a> Deserialize<'de> for Str<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

        Ok(Option::<Borrowed>::deserialize(deserializer)?.map_or_else(Self::default, |text| Self(text.0)))
    }
}

impl Deref for Str<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// Texts that are written as one string, a line break between each two.
pub(super) struct Lines<'a>(pub Vec<&'a str>);

impl fmt::Display for Lines<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = self.0.iter();
        formatter.write_str(lines.next().unwrap_or(&""))?;
        lines.try_for_each(|line| write!(formatter, "\n{line}"))
    }
}

impl Serialize for Lines<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

pub(super) struct DataUrl<'a>(pub &'a Image);

impl Serialize for DataUrl<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("data:{};base64,{}", self.0.mime_type, self.0.data))
    }
}

/// An object that is written as a string of JSON, as OpenAI's APIs take arguments.
pub(super) struct Stringified<'a>(pub &'a Map<String, Value>);

impl Serialize for Stringified<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&serde_json::to_string(self.0).map_err(serde::ser::Error::custom)?)
    }
}

/// Anthropic's mark for the end of a prefix to cache.
#[derive(Clone, Copy, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(super) enum CacheControl {
    Ephemeral,
}

/// Something that may carry a cache mark.
#[derive(Serialize)]
pub(super) struct Cacheable<T> {
    #[serde(flatten)]
    inner: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<CacheControl>,
}

impl<T> From<T> for Cacheable<T> {
    fn from(inner: T) -> Self {
        Self { inner, cache_control: None }
    }
}

pub(super) fn cache_up_to_last<T>(items: &mut [Cacheable<T>]) {
    if let Some(last) = items.last_mut() {
        last.cache_control = Some(CacheControl::Ephemeral);
    }
}
