//! Server-sent events. Only their data matters: every API repeats the event's name inside it.

use super::Flow;
use super::http::LARGEST_ERROR_BODY;
use crate::{ModelError, ModelErrorKind};

const LARGEST_EVENT: usize = 32 << 20;

#[derive(Default)]
pub(super) struct Sse {
    /// The start of a line whose end has not arrived.
    line: Vec<u8>,
    data: Vec<u8>,
    after_carriage_return: bool,
    stray: Vec<u8>,
}

impl Sse {
    /// Hands over the data of each event that `bytes` completes, until one is the last.
    pub fn feed(
        &mut self,
        mut bytes: &[u8],
        mut handle: impl FnMut(&[u8]) -> Result<Flow, ModelError>,
    ) -> Result<Flow, ModelError> {
        while let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) {
            let ends_crlf = self.after_carriage_return && self.line.is_empty() && bytes[0] == b'\n';
            self.after_carriage_return = bytes[end] == b'\r';
            self.extend_line(&bytes[..end])?;
            bytes = &bytes[end + 1..];
            if !self.line.is_empty() {
                self.take_line();
            } else if !ends_crlf && !self.data.is_empty() {
                let data = self.data.trim_ascii();
                if !data.is_empty() && handle(data)? == Flow::Done {
                    return Ok(Flow::Done);
                }
                self.data.clear();
            }
        }
        self.extend_line(bytes).map(|()| Flow::More)
    }

    /// The lines that were no part of an event: an error that came as plain JSON, or a web page.
    pub fn stray(&self) -> &[u8] {
        &self.stray
    }

    fn extend_line(&mut self, bytes: &[u8]) -> Result<(), ModelError> {
        if self.data.len() + self.line.len() + bytes.len() > LARGEST_EVENT {
            let message = format!("an event of the reply is larger than {} MiB", LARGEST_EVENT >> 20);
            return Err(ModelError::new(ModelErrorKind::Rejected, message));
        }
        self.line.extend_from_slice(bytes);
        Ok(())
    }

    fn take_line(&mut self) {
        let line = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line);
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend_from_slice(data);
            self.data.push(b'\n');
        } else if self.stray.len() < LARGEST_ERROR_BODY
            && ![":", "event:", "id:", "retry:"].iter().any(|field| line.starts_with(field.as_bytes()))
        {
            self.stray.extend_from_slice(line);
        }
        self.line.clear();
    }
}
