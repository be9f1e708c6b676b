//! Finds a range of lines in a file of any size, in constant memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::os::unix::fs::FileExt;

use tokio_util::sync::CancellationToken;

use crate::truncation::count_newlines;

/// How far past the start of a page lines are counted, only to tell the model how many there are.
const COUNTED_BYTES: u64 = 64 * 1024 * 1024;

/// Lines are what newlines separate, so a file that ends in one has an empty last line.
#[derive(Clone, Copy)]
pub(super) struct Selection {
    pub skip: u64,
    pub take: Option<u64>,
}

pub(super) struct Layout {
    /// The byte range of the selection, without the newline that ends it. `None` if the file ends before it.
    pub span: Option<(u64, u64)>,
    pub first_line_bytes: u64,
    pub selected_lines: u64,
    pub ends_in_empty_line: bool,
    pub file_lines: u64,
    /// The count stopped early, so the figures are lower bounds.
    pub partial: bool,
}

pub(super) fn scan(file: &File, selection: Selection, cancel: &CancellationToken) -> io::Result<Layout> {
    let reader = BufReader::with_capacity(64 * 1024, file);
    let mut cursor = Cursor { reader, cancel, position: 0, newlines: 0, stop: u64::MAX };
    let reached = cursor.advance_to_line(selection.skip)?;
    let start = cursor.position;
    cursor.stop = start + COUNTED_BYTES;

    let first_line_end = cursor.end_of_lines(selection.skip.saturating_add(1))?;
    let last = selection.skip.saturating_add(selection.take.unwrap_or(u64::MAX));
    let end = if last == selection.skip { start } else { cursor.end_of_lines(last)? };
    cursor.advance_to_line(u64::MAX)?;

    let file_lines = cursor.newlines + 1;
    let mut last_byte = [0];
    if end > start {
        file.read_at(&mut last_byte, end - 1)?;
    }
    Ok(Layout {
        span: reached.then_some((start, end)),
        first_line_bytes: first_line_end - start,
        selected_lines: last.min(file_lines).saturating_sub(selection.skip),
        ends_in_empty_line: last_byte == *b"\n",
        file_lines,
        partial: cursor.position >= cursor.stop,
    })
}

struct Cursor<'a> {
    reader: BufReader<&'a File>,
    cancel: &'a CancellationToken,
    position: u64,
    newlines: u64,
    stop: u64,
}

impl Cursor<'_> {
    /// Moves to the start of the line with this index, or as far as it can.
    fn advance_to_line(&mut self, line: u64) -> io::Result<bool> {
        while self.newlines < line {
            if self.cancel.is_cancelled() {
                return Err(ErrorKind::Interrupted.into());
            }
            let chunk = self.reader.fill_buf()?;
            if chunk.is_empty() || self.position >= self.stop {
                return Ok(false);
            }
            let (wanted, found) = (line - self.newlines, count_newlines(chunk));
            let last = (wanted <= found).then(|| memchr::memchr_iter(b'\n', chunk).nth(wanted as usize - 1));
            let used = last.flatten().map_or(chunk.len(), |newline| newline + 1);
            self.reader.consume(used);
            self.position += used as u64;
            self.newlines += wanted.min(found);
        }
        Ok(true)
    }

    /// Where the first `count` lines end, before their last newline.
    fn end_of_lines(&mut self, count: u64) -> io::Result<u64> {
        let ends_in_newline = self.advance_to_line(count)?;
        Ok(self.position - u64::from(ends_in_newline))
    }
}
