//! Decides which call a delta belongs to.
//!
//! OpenAI numbers calls and names each once. Its imitators number them all 0 or not at all, repeat
//! the id and the name in every delta, reuse one id, or invent a new one for each delta.

use std::collections::HashMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::ModelError;
use crate::wire::builder::{Builder, Slot};
use crate::wire::json::{Str, decode_raw};

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct CallDelta<'a> {
    index: Option<i64>,
    id: Str<'a>,
    function: Option<Function<'a>>,
    extra_content: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Function<'a> {
    name: Str<'a>,
    /// A piece of JSON in a string, or from some servers the whole object.
    arguments: Option<&'a RawValue>,
}

#[derive(Default)]
pub(super) struct Calls {
    latest: HashMap<Option<i64>, Slot>,
    by_id: HashMap<(Option<i64>, String), Slot>,
    /// The previous delta named its tool and had no arguments.
    announced: bool,
}

impl Calls {
    pub fn apply(&mut self, delta: CallDelta, reply: &mut Builder) -> Result<(), ModelError> {
        let Function { name, arguments } = delta.function.unwrap_or_default();
        let quoted: Option<Str> = arguments.filter(|raw| raw.get().starts_with('"')).map(decode_raw).transpose()?;
        let arguments = quoted.as_deref().or(arguments.map(RawValue::get)).unwrap_or_default();
        let (index, id) = (delta.index, &*delta.id);
        if id.is_empty() && name.is_empty() && arguments.is_empty() && !self.latest.contains_key(&index) {
            return Ok(());
        }

        let known = if id.is_empty() { None } else { self.by_id.get(&(index, id.to_owned())) };
        let candidate = known.or(self.latest.get(&index)).copied();
        let continued = candidate.filter(|slot| self.continues(*slot, id, &name, arguments, reply));
        let slot = continued.unwrap_or_else(|| {
            // A repeat may have given its id and name in the delta before this one.
            let earlier = candidate.filter(|_| id.is_empty() && name.is_empty()).and_then(|slot| reply.call(slot));
            let (id, name) =
                earlier.map_or((id.to_owned(), name.to_string()), |call| (call.id.clone(), call.name.clone()));
            let slot = reply.open_call(&id, &name);
            self.by_id.insert((index, id), slot);
            slot
        });
        self.latest.insert(index, slot);
        self.announced = !name.is_empty() && arguments.is_empty();

        if let Some(call) = reply.call(slot) {
            for (field, given) in [(&mut call.id, id), (&mut call.name, &name)] {
                if field.is_empty() {
                    field.push_str(given);
                }
            }
        }
        reply.append(slot, arguments);
        reply.sign(slot, delta.extra_content.map_or("", RawValue::get));
        Ok(())
    }

    fn continues(&self, slot: Slot, id: &str, name: &str, arguments: &str, reply: &mut Builder) -> bool {
        let Some(call) = reply.call(slot) else { return false };
        let differs = |given: &str, known: &str| !given.is_empty() && !known.is_empty() && given != known;
        let is_whole =
            || call.arguments.trim_end().ends_with('}') && serde_json::from_str::<IgnoredAny>(&call.arguments).is_ok();
        let starts_again = (self.announced || !name.is_empty()) && arguments.trim_start().starts_with('{');
        if differs(name, &call.name) {
            false
        } else if differs(id, &call.id) {
            name.is_empty() && (arguments.is_empty() || !is_whole())
        } else {
            !(starts_again && is_whole())
        }
    }
}
