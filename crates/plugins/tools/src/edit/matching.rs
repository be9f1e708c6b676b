//! Finds each edit's place as Pi does: exactly, else in the fuzzy form, and only if it is unique in both.

use memchr::memmem;

use super::Edit;
use super::view::{Splice, View, with_lf};

/// Edits that cannot be made. `index` is `None` for a call's only edit.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Mismatch {
    #[error("{}oldText must not be empty in {path}.", index.map_or(String::new(), |at| format!("edits[{at}].")))]
    Empty { path: String, index: Option<usize> },
    #[error(
        "Could not find {} in {path}. The {} must match exactly including all whitespace and newlines.",
        name(index, "the exact text"),
        index.map_or("old text", |_| "oldText")
    )]
    Missing { path: String, index: Option<usize> },
    #[error(
        "Found {count} occurrences of {} in {path}. {} must be unique. Please provide more context to make it unique.",
        name(index, "the text"),
        index.map_or("The text", |_| "Each oldText")
    )]
    Repeated { path: String, index: Option<usize>, count: usize },
    #[error(
        "edits[{first}] and edits[{second}] overlap in {path}. Merge them into one edit or target disjoint regions."
    )]
    Overlap { path: String, first: usize, second: usize },
    #[error("No changes made to {path}. The replacements produced identical content.")]
    NoChange { path: String },
}

fn name(index: &Option<usize>, alone: &str) -> String {
    index.map_or_else(|| alone.to_owned(), |index| format!("edits[{index}]"))
}

/// The text with every edit made. Each is looked for in `original`, not in the result of the others.
pub(super) fn apply(original: &str, edits: &[Edit], path: &str) -> Result<String, Mismatch> {
    let path = || path.to_owned();
    let label = |index| (edits.len() > 1).then_some(index);
    if let Some(index) = edits.iter().position(|edit| edit.old_text.is_empty()) {
        return Err(Mismatch::Empty { path: path(), index: label(index) });
    }
    let lf = View::lf(original);
    let fuzzy = View::fuzzy(&lf.text);
    let mut splices = Vec::new();
    for (index, edit) in edits.iter().enumerate() {
        let splice = locate(&lf.text, &fuzzy, edit).map_err(|count| match count {
            0 => Mismatch::Missing { path: path(), index: label(index) },
            _ => Mismatch::Repeated { path: path(), index: label(index), count },
        })?;
        splices.push((index, lf.to_source(splice)));
    }

    splices.sort_by_key(|(_, splice)| splice.range.start);
    if let Some([(first, _), (second, _)]) =
        splices.array_windows().find(|[(_, a), (_, b)]| a.range.end > b.range.start)
    {
        return Err(Mismatch::Overlap { path: path(), first: *first, second: *second });
    }
    let edited = splice_all(original, splices.iter().map(|(_, splice)| splice));
    if with_lf(&edited) == lf.text { Err(Mismatch::NoChange { path: path() }) } else { Ok(edited) }
}

/// The edit's one place in `text`, or else how many it has.
fn locate(text: &str, fuzzy: &View, edit: &Edit) -> Result<Splice, usize> {
    let exact_needle = with_lf(&edit.old_text);
    let fuzzy_needle = View::fuzzy(&exact_needle).text;
    let (exact, exact_count) = occurrences(text, &exact_needle);
    let (similar, similar_count) = occurrences(&fuzzy.text, &fuzzy_needle);
    let splice =
        |at: usize, needle: &str| Splice { range: at..at + needle.len(), text: with_lf(&edit.new_text).into() };
    match (exact, similar, exact_count.max(similar_count)) {
        (Some(at), _, 1) => Ok(splice(at, &exact_needle)),
        (None, Some(at), 1) => Ok(fuzzy.to_source(splice(at, &fuzzy_needle))),
        (_, _, count) => Err(count),
    }
}

/// The first place and the number of places. An empty needle has none.
fn occurrences(text: &str, needle: &str) -> (Option<usize>, usize) {
    let mut places = memmem::find_iter(text.as_bytes(), needle).take_while(|_| !needle.is_empty()).peekable();
    (places.peek().copied(), places.count())
}

fn splice_all<'a>(original: &str, splices: impl Iterator<Item = &'a Splice>) -> String {
    let mut edited = String::with_capacity(original.len());
    let mut append = |part: &str| {
        // A lone CR and an LF that meet here are two line breaks, and must not read as one.
        if edited.ends_with('\r') && part.starts_with('\n') {
            edited.push('\n');
        }
        edited.push_str(part);
    };
    let mut copied = 0;
    for Splice { range, text } in splices {
        append(&original[copied..range.start]);
        append(&text.replace('\n', line_ending_at(original, range.start)));
        copied = range.end;
    }
    append(&original[copied..]);
    edited
}

/// The ending of the line at `offset`, or of the one before if it has none. A lone CR counts only in a file
/// without any LF.
fn line_ending_at(text: &str, offset: usize) -> &'static str {
    match text[offset..].find('\n').map(|distance| offset + distance).or_else(|| text.rfind('\n')) {
        Some(newline) if text[..newline].ends_with('\r') => "\r\n",
        None if text.contains('\r') => "\r",
        _ => "\n",
    }
}
