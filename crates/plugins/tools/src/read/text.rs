//! One page of a text file, with Pi's notices on how to go on.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use pier_config::{MASK, Secrets};
use pier_core::ToolOutput;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::scan::{Layout, Selection, scan};
use crate::error::ToolError;
use crate::files::Target;
use crate::truncation::{MAX_BYTES, Size, Totals, Truncation};

pub(super) fn output(text: String, details: Option<Value>) -> ToolOutput {
    ToolOutput { details, structured_content: Some(text.as_str().into()), ..ToolOutput::text(text) }
}

pub(super) fn read(
    target: &Target,
    file: &File,
    selection: Selection,
    secrets: &Secrets,
    cancel: &CancellationToken,
) -> Result<ToolOutput, ToolError> {
    let failed = |error: io::Error| match cancel.is_cancelled() {
        true => ToolError::Aborted,
        false => ToolError::io("read", &target.path)(error),
    };
    let layout = scan(file, selection, cancel).map_err(failed)?;
    let first = selection.skip.saturating_add(1);
    let (start, end) = layout.span.ok_or(ToolError::BeyondEnd { offset: first, lines: layout.file_lines })?;
    let window = Window::read(file, start, end, secrets).map_err(failed)?;
    let totals = window.totals(end - start, &layout);
    let at_least = if layout.partial { "at least " } else { "" };

    if totals.fit() {
        let mut text = window.masked(window.selected().len());
        let next = first + layout.selected_lines;
        if next <= layout.file_lines {
            let left = layout.file_lines + 1 - next;
            text += &format!("\n\n[{at_least}{left} more lines in file. Use offset={next} to continue.]");
        }
        return Ok(output(window.explain_masks(text), None));
    }

    let mut page = Truncation::head(window.selected(), totals);
    let text = if page.first_line_exceeds_limit {
        let (size, limit, path) = (Size(layout.first_line_bytes), Size(MAX_BYTES as u64), &target.shown);
        let command = format!("sed -n '{first}p' {path} | head -c {MAX_BYTES}");
        format!("[Line {first} is {at_least}{size}, exceeds {limit} limit. Use bash: {command}]")
    } else {
        page.content = window.masked(page.content.len());
        let showing = page.showing(first, format_args!("{at_least}{}", layout.file_lines));
        format!("{}\n\n[{showing}. Use offset={} to continue.]", page.content, first + page.output_lines)
    };
    Ok(output(window.explain_masks(text), Some(json!({ "truncation": page }))))
}

/// The start of a selection, a little more than fits a page, and enough on both sides to recognise a secret of
/// several lines that the page cuts through.
struct Window<'a> {
    secrets: &'a Secrets,
    before: String,
    /// The selected text, then what follows it.
    text: String,
    selected_bytes: usize,
    is_whole: bool,
}

impl<'a> Window<'a> {
    fn read(mut file: &File, start: u64, end: u64, secrets: &'a Secrets) -> io::Result<Self> {
        let margin = secrets.longest() as u64;
        let length = (end - start).min(MAX_BYTES as u64 + 2);
        file.seek(SeekFrom::Start(start.saturating_sub(margin)))?;
        let next = |count| {
            let mut bytes = Vec::new();
            file.take(count).read_to_end(&mut bytes).map(|_| String::from_utf8_lossy(&bytes).into_owned())
        };
        let (before, selected, after) = (next(start.min(margin))?, next(length)?, next(margin)?);
        let (selected_bytes, is_whole) = (selected.len(), length == end - start);
        Ok(Self { secrets, before, text: selected + &after, selected_bytes, is_whole })
    }

    fn selected(&self) -> &str {
        &self.text[..self.selected_bytes]
    }

    fn totals(&self, span_bytes: u64, layout: &Layout) -> Totals {
        Totals {
            lines: layout.selected_lines - u64::from(layout.ends_in_empty_line),
            bytes: if self.is_whole { self.selected_bytes as u64 } else { span_bytes },
        }
    }

    /// A file may also hold the mask itself, which needs no word.
    fn explain_masks(&self, page: String) -> String {
        let whole = format!("{}{}", self.before, self.text);
        if !page.contains(MASK) || self.secrets.redact(&whole) == whole {
            return page;
        }
        format!("{page}\n\n[{MASK} stands for a secret that is in the file and is hidden from you.]")
    }

    /// The first `length` selected bytes, with secrets masked even where only a part of one lies within.
    fn masked(&self, length: usize) -> String {
        let whole = format!("{}{}", self.before, self.text);
        let whole = self.secrets.redact(&whole);
        let (before, after) = (self.secrets.redact(&self.before), self.secrets.redact(&self.text[length..]));
        let rest = &whole[shared_bytes(whole.chars(), before.chars())..];
        rest[..rest.len() - shared_bytes(rest.chars().rev(), after.chars().rev())].to_owned()
    }
}

fn shared_bytes(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).map(|(same, _)| same.len_utf8()).sum()
}
