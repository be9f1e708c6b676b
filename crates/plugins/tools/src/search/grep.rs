use std::fs::File;
use std::io::{self, Read};

use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use ignore::overrides::OverrideBuilder;
use pier_config::Secrets;
use pier_core::ToolOutput;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::listing::{Limit, Listing, Notice};
use super::{Place, without_leading_dots};
use crate::error::ToolError;

const DEFAULT_LIMIT: u64 = 100;
/// In UTF-16 units, as Pi counts.
const LONGEST_LINE: usize = 500;
/// The most that one line and its context may take.
const LARGEST_BUFFER: usize = 64 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Arguments {
    pattern: String,
    glob: Option<String>,
    ignore_case: Option<bool>,
    literal: Option<bool>,
    context: Option<f64>,
    limit: Option<f64>,
}

pub(super) fn run(arguments: Arguments, place: &Place, secrets: &Secrets) -> Result<ToolOutput, ToolError> {
    let matcher = RegexMatcherBuilder::new()
        .case_insensitive(arguments.ignore_case == Some(true))
        .fixed_strings(arguments.literal == Some(true))
        .multi_line(true)
        .line_terminator(Some(b'\n'))
        .build(&arguments.pattern)
        .map_err(ToolError::pattern)?;
    let context = arguments.context.unwrap_or_default() as u32;
    let mut searcher = SearcherBuilder::new()
        .before_context(context as usize)
        .after_context(context as usize)
        .heap_limit(Some(LARGEST_BUFFER))
        .build();
    let mut found = Matches::new(Limit::new(arguments.limit, DEFAULT_LIMIT), context.into(), secrets);

    let target = &place.target;
    if !target.real().is_dir() {
        found.start_file(target.path.file_name().unwrap_or_default().display().to_string());
        searcher.set_binary_detection(BinaryDetection::convert(0));
        let searched = searcher.search_reader(&matcher, Cancellable(target.open_to_read()?, place.cancel), &mut found);
        return searched.map(|()| found.finish()).map_err(ToolError::io("read", &target.path));
    }

    let mut walker = place.walker();
    if let Some(glob) = arguments.glob.filter(|glob| !glob.is_empty()) {
        let (negation, glob) = glob.split_at(usize::from(glob.starts_with('!')));
        let mut globs = OverrideBuilder::new(target.real());
        let globs = globs.add(&format!("{negation}{}", without_leading_dots(glob))).and_then(|globs| globs.build());
        walker.overrides(globs.map_err(ToolError::pattern)?);
    }
    searcher.set_binary_detection(BinaryDetection::quit(0));
    for entry in place.entries(&walker) {
        let entry = entry?;
        if entry.file_type().is_some_and(|kind| kind.is_file())
            && let Ok(file) = File::open(entry.path())
        {
            found.start_file(place.name_of(&entry));
            // One unreadable file must not hide the matches in the others.
            let _ = searcher.search_reader(&matcher, Cancellable(file, place.cancel), &mut found);
        }
        if found.has_more {
            break;
        }
    }
    Ok(found.finish())
}

struct Cancellable<'a>(File, &'a CancellationToken);

impl Read for Cancellable<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.is_cancelled() { Err(io::Error::other(ToolError::Aborted)) } else { self.0.read(buffer) }
    }
}

struct Matches<'a> {
    limit: Limit,
    context: u64,
    secrets: &'a Secrets,
    listing: Listing,
    file: String,
    count: u64,
    /// The number of the last line in this file that is context to a counted match.
    context_end: u64,
    /// A match beyond the limit was seen.
    has_more: bool,
    has_cut_lines: bool,
}

impl<'a> Matches<'a> {
    fn new(limit: Limit, context: u64, secrets: &'a Secrets) -> Self {
        let (listing, file) = Default::default();
        Self { limit, context, secrets, listing, file, count: 0, context_end: 0, has_more: false, has_cut_lines: false }
    }

    fn start_file(&mut self, name: String) {
        (self.file, self.context_end) = (name, 0);
    }

    /// Returns whether to go on. Past the limit, a match shows only as the context of an earlier one.
    fn take(&mut self, number: Option<u64>, line: &[u8], is_match: bool) -> bool {
        let (number, is_full) = (number.unwrap_or_default(), self.count == self.limit.0);
        if is_match && !is_full {
            (self.count, self.context_end) = (self.count + 1, number + self.context);
            self.show(number, line, ':');
        } else if !is_full || number <= self.context_end {
            self.show(number, line, '-');
        }
        self.has_more |= is_match && is_full;
        !self.has_more || number < self.context_end
    }

    /// Secrets are masked first, since the cut could leave a part of one that nothing would recognise.
    fn show(&mut self, number: u64, line: &[u8], mark: char) {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(line));
        let (line, mut units) = (self.secrets.redact(&line), 0);
        let cut = line.find(|letter: char| {
            units += letter.len_utf16();
            units > LONGEST_LINE
        });
        self.has_cut_lines |= cut.is_some();
        let (kept, rest) = cut.map_or((&*line, ""), |cut| (&line[..cut], "... [truncated]"));
        self.listing.push(&format!("{}{mark}{number}{mark} {kept}{rest}", self.file));
    }

    fn finish(self) -> ToolOutput {
        let count = self.has_more.then(|| self.limit.reached("matches", ", or refine pattern", "matchLimitReached"));
        let cut = self.has_cut_lines.then(|| Notice {
            text: format!("Some lines truncated to {LONGEST_LINE} chars. Use read tool to see full lines"),
            detail: ("linesTruncated", true.into()),
        });
        self.listing.finish("No matches found", count, cut)
    }
}

impl Sink for Matches<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch) -> io::Result<bool> {
        Ok(self.take(line.line_number(), line.bytes(), true))
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext) -> io::Result<bool> {
        Ok(self.take(line.line_number(), line.bytes(), false))
    }
}
