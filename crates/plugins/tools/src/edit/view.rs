//! Normalised copies of a text that remember where each part came from, so that an edit found in the copy
//! changes no other byte of the original.

use std::borrow::Cow;
use std::iter::once;
use std::ops::Range;

use unicode_normalization::char::canonical_combining_class;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};

#[derive(Default)]
pub(super) struct View {
    pub text: String,
    /// The places where the view differs from its source, in order.
    changes: Vec<Change>,
    source_length: usize,
}

struct Change {
    view: Range<usize>,
    source: Range<usize>,
}

/// Text to put in place of a range.
pub(super) struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

pub(super) fn with_lf(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { View::lf(text).text.into() } else { text.into() }
}

impl View {
    /// Every line break is `\n`.
    pub fn lf(source: &str) -> Self {
        let mut view = Self::default();
        let mut rest = source;
        while let Some((line, after)) = rest.split_once('\r') {
            view.push(line, line);
            view.push(if after.starts_with('\n') { "\r\n" } else { "\r" }, "\n");
            rest = &source[view.source_length..];
        }
        view.push(rest, rest);
        view
    }

    /// Pi's fuzzy form: NFKC, no space at the ends of lines, and ASCII quotes and dashes.
    pub fn fuzzy(source: &str) -> Self {
        let mut view = Self::default();
        for line in source.split_inclusive('\n') {
            let (line, newline) = line.split_at(line.len() - usize::from(line.ends_with('\n')));
            let (content, space) = line.split_at(line.trim_end().len());
            if content.is_ascii() {
                view.push(content, content);
            } else {
                clusters(content).for_each(|cluster| view.push(cluster, &normalise(cluster)));
            }
            view.push(space, "");
            view.push(newline, newline);
        }
        view
    }

    fn push(&mut self, source: &str, seen_as: &str) {
        if source != seen_as {
            self.changes.push(Change {
                view: self.text.len()..self.text.len() + seen_as.len(),
                source: self.source_length..self.source_length + source.len(),
            });
        }
        self.text.push_str(seen_as);
        self.source_length += source.len();
    }

    /// The same splice for the source. What the view dropped next to the range stays outside it. A range that
    /// takes part of an expanded character, such as the `f` of `ﬁ`, replaces all of it and writes out the rest.
    pub fn to_source(&self, Splice { range, text }: Splice) -> Splice {
        let before = self.changes[..self.changes.partition_point(|change| change.view.start <= range.start)].last();
        let (start, lead) = match before {
            Some(change) if range.start < change.view.end => (change.source.start, change.view.start..range.start),
            Some(change) => (change.source.end + range.start - change.view.end, 0..0),
            None => (range.start, 0..0),
        };
        let within = self.changes[..self.changes.partition_point(|change| change.view.start < range.end)].last();
        let (end, trail) = match within {
            Some(change) if range.end < change.view.end => (change.source.end, range.end..change.view.end),
            Some(change) => (change.source.end + range.end - change.view.end, 0..0),
            None => (range.end, 0..0),
        };
        Splice { range: start..end, text: [&self.text[lead], &text, &self.text[trail]].concat() }
    }
}

/// The runs of characters that normalise together: each one with the marks that follow it.
fn clusters(mut text: &str) -> impl Iterator<Item = &str> {
    let joins = |c: char| canonical_combining_class(c) != 0 || is_nfkc_quick(once(c)) == IsNormalized::Maybe;
    std::iter::from_fn(move || {
        let next = text.char_indices().skip(1).find(|(_, c)| !joins(*c));
        let cluster;
        (cluster, text) = text.split_at(next.map_or(text.len(), |(at, _)| at));
        (!cluster.is_empty()).then_some(cluster)
    })
}

fn normalise(cluster: &str) -> Cow<'_, str> {
    if cluster.is_ascii() { cluster.into() } else { cluster.nfkc().map(plain).collect() }
}

fn plain(character: char) -> char {
    match character {
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        other => other,
    }
}
