use std::path::Path;

use globset::GlobBuilder;
use pier_core::ToolOutput;
use serde::Deserialize;

use super::listing::{Limit, Listing};
use super::{Place, without_leading_dots};
use crate::error::ToolError;

const DEFAULT_LIMIT: u64 = 1000;

#[derive(Deserialize)]
pub(super) struct Arguments {
    pattern: String,
    limit: Option<f64>,
}

pub(super) fn run(arguments: Arguments, place: &Place) -> Result<ToolOutput, ToolError> {
    place.require_folder()?;
    let limit = Limit::new(arguments.limit, DEFAULT_LIMIT);
    let pattern = without_leading_dots(&arguments.pattern);
    let mut glob = GlobBuilder::new(if pattern.is_empty() { "*" } else { pattern });
    glob.literal_separator(true).case_insensitive(!pattern.contains(char::is_uppercase));
    let glob = glob.build().map_err(ToolError::pattern)?.compile_matcher();
    let is_wanted = |name: &str| match pattern.find('/') {
        None => Path::new(name).file_name().is_some_and(|name| glob.is_match(name)),
        Some(0) => glob.is_match(place.target.path.join(name)),
        Some(_) => glob.is_match(name),
    };

    // Inside a repository, its rules end where a nested one begins. Outside, a `.gitignore` still counts.
    let mut walker = place.walker();
    walker.require_git(place.target.real().ancestors().any(|folder| folder.join(".git").exists()));

    let (mut listing, mut notice) = (Listing::default(), None);
    for entry in place.entries(&walker) {
        let entry = entry?;
        let name = place.name_of(&entry);
        if !is_wanted(&name) {
            continue;
        }
        if listing.len() == limit.0 {
            notice = Some(limit.reached("results", ", or refine pattern", "resultLimitReached"));
            break;
        }
        listing.push(&if entry.file_type().is_some_and(|kind| kind.is_dir()) { name + "/" } else { name });
    }
    Ok(listing.finish("No files found matching pattern", notice, None))
}
