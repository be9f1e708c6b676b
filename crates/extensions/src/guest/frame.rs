//! The frames of `docs/guest-protocol.md`.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::CallError;

/// In bytes: three for each of the characters that a guest allows itself.
pub const LARGEST_FRAME: usize = 192 << 20;

/// serde_json reads 128 levels. A value must stay readable inside the entry or the request that it becomes part of.
const DEEPEST_VALUE: usize = 100;
/// Once parsed, a part that took two bytes takes dozens.
const MOST_PARTS: usize = 4_000_000;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Outgoing<'a, T> {
    /// Without an id, a notification.
    Request {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<u64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        thread: Option<u64>,
        method: &'a str,
        value: T,
    },
    Reply {
        reply: u64,
        value: T,
    },
    Failure {
        reply: u64,
        error: T,
    },
    Progress {
        progress: u64,
        value: T,
    },
    Cancel {
        cancel: u64,
        value: T,
    },
}

impl<T: Serialize> Outgoing<'_, T> {
    pub fn encode(&self) -> Result<Vec<u8>, CallError> {
        let mut line = serde_json::to_vec(self).map_err(|error| CallError::Unsendable(error.to_string()))?;
        if line.len() > LARGEST_FRAME {
            return Err(CallError::Unsendable(format!("it is larger than {} MiB", LARGEST_FRAME >> 20)));
        }
        line.push(b'\n');
        Ok(line)
    }
}

/// Any frame from a guest. Its value is read later, so that a bad one fails its own call and no other.
#[derive(Deserialize)]
pub struct Incoming {
    pub id: Option<u64>,
    pub thread: Option<u64>,
    pub method: Option<String>,
    pub reply: Option<u64>,
    pub progress: Option<u64>,
    pub cancel: Option<u64>,
    pub error: Option<String>,
    #[serde(default)]
    pub value: Payload,
}

#[derive(Default, Deserialize)]
pub struct Payload(Option<Box<RawValue>>);

impl Payload {
    /// In bytes.
    pub fn size(&self) -> usize {
        self.0.as_ref().map_or(0, |json| json.get().len())
    }

    /// The error names the field that does not fit.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, CallError> {
        let json = self.0.as_deref().map_or("null", RawValue::get);
        check_shape(json).map_err(CallError::Invalid)?;
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(|error| {
            // Positions in a frame mean nothing to an extension's author.
            let message = error.to_string();
            CallError::Invalid(message.rsplit_once(" at line ").map_or(&*message, |(start, _)| start).to_owned())
        })
    }
}

fn check_shape(json: &str) -> Result<(), String> {
    let (mut depth, mut parts, mut in_string) = (0_usize, 0, false);
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            b',' if !in_string => parts += 1,
            b'[' | b'{' if !in_string => (depth, parts) = (depth + 1, parts + 1),
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > DEEPEST_VALUE {
            return Err(format!("it is nested more than {DEEPEST_VALUE} levels deep"));
        }
    }
    if parts > MOST_PARTS { Err(format!("it has more than {MOST_PARTS} parts")) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use pier_model::Message;
    use serde_json::Value;

    use super::Incoming;

    #[test]
    fn a_value_from_a_damaged_frame_is_refused_or_stays_readable_inside_an_entry() {
        let samples = [
            r#"{"id":1,"thread":2,"method":"send","value":{"role":"user","content":[{"type":"text","text":"é\"[\\"}]}}"#.into(),
            r#"{"reply":3,"error":"\ud83d\ude00"}"#.into(),
            format!(r#"{{"progress":4,"value":{}1e3{}}}"#, "[".repeat(100), "]".repeat(100)),
        ];
        pier_testkit::fuzz_bytes(&samples, |line| {
            let Ok(frame) = serde_json::from_slice::<Incoming>(line) else { return };
            frame.value.parse::<Message>().ok();
            if let Ok(value) = frame.value.parse::<Value>() {
                serde_json::from_str::<Value>(&format!("{}{value}{}", "[".repeat(26), "]".repeat(26))).unwrap();
            }
        });
    }
}
