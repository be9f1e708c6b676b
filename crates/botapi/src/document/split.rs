//! Where a message ends.

use std::ops::Range;

use super::{Document, Kind};

/// From worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Boundary {
    Character,
    Word,
    Line,
    InnerBlock,
    Block,
}

/// The last of the best boundaries in the second half of what fits. The first half is never given up, which keeps
/// messages full and the whole split linear.
pub(super) fn best_end(document: &Document, fits: Range<usize>) -> usize {
    let half = fits.start + fits.len().div_ceil(2);
    let mut best = (Boundary::Character, fits.end);
    for token in document.tokens_from(half).iter().take_while(|token| token.at <= fits.end) {
        let block = if token.parent.is_none() { Boundary::Block } else { Boundary::InnerBlock };
        match &token.kind {
            Kind::Open(tag) if tag.is_block() => best = best.max((block, token.at)),
            Kind::Rule => best = best.max((block, token.at)),
            Kind::Text(text) => {
                let from = text.ceil_char_boundary(half.saturating_sub(token.at));
                let to = text.floor_char_boundary(fits.end - token.at);
                let stretch = text.get(from..to).unwrap_or_default();
                for (boundary, separator) in [(Boundary::Line, '\n'), (Boundary::Word, ' ')] {
                    if let Some(at) = stretch.rfind(separator) {
                        best = best.max((boundary, token.at + from + at + 1));
                    }
                }
            }
            _ => {}
        }
    }
    without_empty_tags(document, best.1)
}

/// Moves a boundary past the tags that close after it, or before those that have just opened.
fn without_empty_tags(document: &Document, end: usize) -> usize {
    let after = document.tokens_from(end);
    let before = &document.tokens[..document.tokens.len() - after.len()];
    if after.first().is_some_and(|token| token.at < end) {
        return end;
    }
    match after.iter().take_while(|token| matches!(token.kind, Kind::Close)).count() {
        0 => end - before.iter().rev().take_while(|token| matches!(token.kind, Kind::Open(_))).count(),
        closing => end + closing,
    }
}
