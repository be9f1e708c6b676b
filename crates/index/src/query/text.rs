//! Literal search in every file, ASCII case aside.

use memchr::memmem::Finder;

use crate::format::FileRow;
use crate::snapshot::View;
use crate::trigrams;

/// So that one file does not crowd out the rest.
const LINES_PER_FILE: usize = 3;

pub struct Line<'a> {
    pub file: &'a FileRow,
    pub number: u32,
    /// The line, or the part of a long one around the match.
    pub text: &'a str,
}

impl<'a> View<'a> {
    /// The first `limit` lines that hold `needle`: in code before other files, and in tests and vendored files last.
    pub fn lines_with(&self, needle: &str, limit: usize) -> Vec<Line<'a>> {
        let needle = needle.trim().to_ascii_lowercase();
        let possible = |file: &&FileRow| trigrams::may_hold(self.snapshot.bytes(file.trigrams), needle.as_bytes());
        let mut files: Vec<_> = self.files.iter().filter(|_| !needle.is_empty()).filter(possible).collect();
        files.sort_by_key(|file| (file.penalty, file.symbols.length == 0));

        let (finder, mut lines, mut lower) = (Finder::new(&needle), Vec::new(), Vec::new());
        for file in files {
            if lines.len() >= limit {
                break;
            }
            self.snapshot.bytes(file.text).clone_into(&mut lower);
            lower.make_ascii_lowercase();
            let mut from = 0;
            for _ in 0..LINES_PER_FILE.min(limit - lines.len()) {
                let Some(at) = finder.find(&lower[from..]).map(|at| from + at) else { break };
                let start = memchr::memrchr(b'\n', &lower[..at]).map_or(0, |newline| newline + 1);
                from = memchr::memchr(b'\n', &lower[at..]).map_or(lower.len(), |newline| at + newline);
                let text = self.text(file);
                let shown = text.ceil_char_boundary(start.max(at.saturating_sub(120)))
                    ..text.floor_char_boundary(from.min(at + 200));
                let number = memchr::memchr_iter(b'\n', &lower[..at]).count() as u32 + 1;
                lines.push(Line { file, number, text: text[shown].trim() });
            }
        }
        lines
    }
}
