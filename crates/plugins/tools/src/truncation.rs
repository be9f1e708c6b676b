//! Pi's limits on what one result shows.

use std::fmt;

use serde::Serialize;

pub(crate) const MAX_LINES: u64 = 2000;
pub(crate) const MAX_BYTES: usize = 50 * 1024;
/// JavaScript's largest exact integer.
const ANY_LINES: u64 = (1 << 53) - 1;

/// The size of a whole text, of which only a part may be at hand. A final newline starts no line.
#[derive(Clone, Copy, Default)]
pub(crate) struct Totals {
    pub lines: u64,
    pub bytes: u64,
}

impl Totals {
    pub fn fit(self) -> bool {
        self.lines <= MAX_LINES && self.bytes <= MAX_BYTES as u64
    }
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Limit {
    Lines,
    Bytes,
}

/// The part of a text that is shown when the whole does not fit. The JSON is Pi's `TruncationResult`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Truncation {
    pub content: String,
    truncated: bool,
    pub truncated_by: Limit,
    pub total_lines: u64,
    total_bytes: u64,
    pub output_lines: u64,
    pub output_bytes: u64,
    /// The first line shown lacks its beginning.
    pub last_line_partial: bool,
    pub first_line_exceeds_limit: bool,
    max_lines: u64,
    max_bytes: usize,
}

impl Truncation {
    /// The first whole lines. `start` is all of the text, or more of it than fits.
    pub fn head(start: &str, totals: Totals) -> Self {
        Self::head_within(MAX_LINES, start, totals)
    }

    /// As [`Self::head`], for a text whose lines were limited by other means.
    pub fn head_by_size(start: &str, totals: Totals) -> Self {
        Self::head_within(ANY_LINES, start, totals)
    }

    fn head_within(max_lines: u64, start: &str, totals: Totals) -> Self {
        let (lines, left_out) = take_fitting(start.split_terminator('\n'), max_lines);
        Self { first_line_exceeds_limit: lines.is_empty(), max_lines, ..Self::new(&lines, left_out.is_some(), totals) }
    }

    /// The last whole lines, or the end of a line if nothing else would show.
    /// `end` is all of the text, or more of it than fits.
    pub fn tail(end: &str, totals: Totals) -> Self {
        let is_blank = |line: &&str| line.trim().is_empty();
        let (mut lines, left_out) = take_fitting(end.rsplit_terminator('\n'), MAX_LINES);
        let room = MAX_BYTES.saturating_sub(lines.iter().map(|line| line.len() + 1).sum());
        let partial =
            left_out.filter(|line| lines.is_empty() || (room > 0 && !is_blank(line) && lines.iter().all(is_blank)));
        lines.extend(partial.map(|line| last_bytes(line, room)));
        lines.reverse();
        Self { last_line_partial: partial.is_some(), ..Self::new(&lines, left_out.is_some(), totals) }
    }

    fn new(lines: &[&str], out_of_room: bool, totals: Totals) -> Self {
        let content = lines.join("\n");
        Self {
            truncated: true,
            truncated_by: if out_of_room { Limit::Bytes } else { Limit::Lines },
            total_lines: totals.lines,
            total_bytes: totals.bytes,
            output_lines: lines.len() as u64,
            output_bytes: content.len() as u64,
            content,
            last_line_partial: false,
            first_line_exceeds_limit: false,
            max_lines: MAX_LINES,
            max_bytes: MAX_BYTES,
        }
    }

    /// `Showing lines 1-2000 of 5000`, and the size limit if that is what was reached.
    pub fn showing(&self, first: u64, total: impl fmt::Display) -> String {
        let range = format!("Showing lines {first}-{} of {total}", first + self.output_lines - 1);
        match self.truncated_by {
            Limit::Lines => range,
            Limit::Bytes => format!("{range} ({} limit)", Size(MAX_BYTES as u64)),
        }
    }
}

/// The lines that fit both limits, and the next one if it was too long.
fn take_fitting<'a>(lines: impl Iterator<Item = &'a str>, max_lines: u64) -> (Vec<&'a str>, Option<&'a str>) {
    let (mut taken, mut bytes) = (Vec::new(), 0);
    for line in lines.take(max_lines as usize) {
        if bytes + line.len() > MAX_BYTES {
            return (taken, Some(line));
        }
        bytes += line.len() + 1;
        taken.push(line);
    }
    (taken, None)
}

/// The whole characters within the last `count` bytes.
pub(crate) fn last_bytes(text: &str, count: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(count))..]
}

pub(crate) fn count_newlines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

/// A number of bytes, shown as `12B`, `1.5KB` or `2.0MB`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Size(pub u64);

impl fmt::Display for Size {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (unit, name) = match self.0 {
            bytes @ ..1024 => return write!(out, "{bytes}B"),
            1024..0x10_0000 => (1024, "KB"),
            _ => (1024 * 1024, "MB"),
        };
        let tenths = (self.0 * 10 + unit / 2) / unit;
        write!(out, "{}.{}{name}", tenths / 10, tenths % 10)
    }
}
