use pier_core::ToolOutput;
use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::Place;
use super::listing::{Limit, Listing};
use crate::error::ToolError;

const DEFAULT_LIMIT: u64 = 500;
/// In the order of Unicode's collation, which puts them before digits and letters.
const PUNCTUATION: &str = " _-,;:!?.'\"()[]{}@*\\&#%`^+<=>|~$";

#[derive(Deserialize)]
pub(super) struct Arguments {
    limit: Option<f64>,
}

pub(super) fn run(arguments: Arguments, place: &Place) -> Result<ToolOutput, ToolError> {
    place.require_folder()?;
    let (limit, screen) = (Limit::new(arguments.limit, DEFAULT_LIMIT), place.files.screen(&place.target));
    let entries = place.target.real().read_dir().map_err(ToolError::io("scandir", &place.target.path))?;
    let mut entries: Vec<_> = entries.flatten().collect();
    entries.sort_by_cached_key(|entry| (dictionary_order(&entry.file_name().to_string_lossy()), entry.file_name()));

    let mut lines = entries.iter().filter_map(|entry| {
        let path = entry.path();
        entry.metadata().ok().filter(|found| screen.admits(&path, found))?;
        let suffix = if path.metadata().ok()?.is_dir() { "/" } else { "" };
        Some(format!("{}{suffix}", entry.file_name().display()))
    });
    let mut listing = Listing::default();
    lines.by_ref().take(limit.0 as usize).for_each(|line| listing.push(&line));
    let notice = lines.next().map(|_| limit.reached("entries", "", "entryLimitReached"));
    Ok(listing.finish("(empty directory)", notice, None))
}

fn dictionary_order(name: &str) -> Vec<usize> {
    let letters = name.nfd().filter(|letter| !is_combining_mark(*letter)).flat_map(char::to_lowercase);
    letters.map(|letter| PUNCTUATION.find(letter).unwrap_or(PUNCTUATION.len() + letter as usize)).collect()
}
