//! A command's output, kept in bounded memory, and the forms in which it is reported.

use std::io;
use std::path::PathBuf;

use pier_config::Secrets;
use pier_core::ToolOutput;
use serde_json::{Value, json};

use super::log::Log;
use super::stream::CleanStream;
use crate::truncation::{Size, Totals, Truncation, count_newlines, last_bytes};

/// Programs that call the tool get this much of both the start and the end.
const KEPT_BYTES: usize = 512 * 1024;

pub(super) struct Output {
    stream: CleanStream,
    /// The start of the output, once `recent` no longer holds it.
    start: Option<String>,
    recent: String,
    bytes: u64,
    newlines: u64,
    line_start: u64,
    /// The length of the last line that is not blank.
    last_line_bytes: u64,
    log_folder: PathBuf,
    /// Begun when the output stops fitting a result.
    log: Option<io::Result<Log>>,
}

impl Output {
    pub fn new(secrets: Secrets, log_folder: PathBuf) -> Self {
        Self {
            stream: CleanStream::new(secrets),
            start: None,
            recent: String::new(),
            bytes: 0,
            newlines: 0,
            line_start: 0,
            last_line_bytes: 0,
            log_folder,
            log: None,
        }
    }

    pub async fn push(&mut self, bytes: &[u8]) {
        let text = self.stream.push(bytes, false);
        self.append(&text).await;
    }

    pub async fn finish(&mut self) {
        let text = self.stream.push(&[], true);
        self.append(&text).await;
    }

    async fn append(&mut self, text: &str) {
        self.measure(text);
        self.recent.push_str(text);
        let mut unsaved = text;
        if self.log.is_none() && !self.totals().fit() {
            self.log = Some(Log::create(self.log_folder.clone()).await);
            unsaved = &self.recent;
        }
        if let Some(Ok(log)) = &mut self.log
            && let Err(error) = log.append(unsaved).await
        {
            self.log = Some(Err(error));
        }
        if self.recent.len() > 2 * KEPT_BYTES {
            self.start.get_or_insert_with(|| self.recent[..self.recent.floor_char_boundary(KEPT_BYTES)].to_owned());
            self.recent.drain(..self.recent.floor_char_boundary(self.recent.len() - KEPT_BYTES));
        }
    }

    fn measure(&mut self, text: &str) {
        let line_start = |text: &str| text.rfind('\n').map_or(self.line_start, |at| self.bytes + at as u64 + 1);
        let content = text.trim_end();
        if !content.is_empty() {
            self.last_line_bytes = self.bytes + content.len() as u64 - line_start(content);
        }
        self.line_start = line_start(text);
        self.bytes += text.len() as u64;
        self.newlines += count_newlines(text.as_bytes());
    }

    fn totals(&self) -> Totals {
        Totals { lines: self.newlines + u64::from(self.line_start < self.bytes), bytes: self.bytes }
    }

    fn truncation(&self) -> Option<Truncation> {
        (!self.totals().fit()).then(|| Truncation::tail(&self.recent, self.totals()))
    }

    /// Adds the log's path, or why there is none, under the first or the second name.
    fn with_log(&self, mut fields: Value, [path, failure]: [&str; 2]) -> Value {
        match &self.log {
            Some(Ok(log)) => fields[path] = log.path.to_string_lossy().into(),
            Some(Err(error)) => fields[failure] = error.to_string().into(),
            None => {}
        }
        fields
    }

    fn details(&self, shown: &Truncation) -> Value {
        self.with_log(json!({ "truncation": shown }), ["fullOutputPath", "fullOutputError"])
    }

    pub fn holds_back(&self) -> bool {
        !self.stream.held_lines().is_empty()
    }

    /// The output so far. Once the command `is_quiet`, that includes the lines held back for the sake of secrets.
    pub fn update(&self, is_quiet: bool) -> ToolOutput {
        let (mut text, details) = match self.truncation() {
            Some(shown) if self.recent.ends_with('\n') => (format!("{}\n", shown.content), self.details(&shown)),
            Some(shown) => (shown.content.clone(), self.details(&shown)),
            None => (self.recent.clone(), json!({})),
        };
        if is_quiet {
            text.push_str(self.stream.held_lines());
        }
        ToolOutput { details: Some(details), ..ToolOutput::text(text) }
    }

    /// What the model reads, and the details if that is not everything.
    pub fn summary(&self) -> (String, Option<Value>) {
        let (Some(shown), Some(log)) = (self.truncation(), &self.log) else { return (self.recent.clone(), None) };
        let first = shown.total_lines - shown.output_lines + 1;
        let showing = if shown.last_line_partial {
            format!(
                "Showing last {} of line {first} (line is {})",
                Size(shown.output_bytes),
                Size(self.last_line_bytes)
            )
        } else {
            shown.showing(first, shown.total_lines)
        };
        let rest = log.as_ref().map_or_else(|error| format!("Could not save the full output: {error}"), Log::notice);
        (format!("{}\n\n[{showing}. {rest}]", shown.content), Some(self.details(&shown)))
    }

    /// The output's part of Pi's `structuredContent`.
    pub fn into_structured(self) -> Value {
        let Some(start) = &self.start else { return json!({ "output": self.recent, "truncated": false }) };
        let end = last_bytes(&self.recent, KEPT_BYTES);
        let omitted = self.bytes - (start.len() + end.len()) as u64;
        let output = format!("{start}\n\n[... {omitted} bytes omitted ...]\n\n{end}");
        self.with_log(json!({ "output": output, "truncated": true }), ["full_output_path", "full_output_error"])
    }
}
