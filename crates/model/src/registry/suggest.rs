const MOST_SUGGESTIONS: usize = 5;
/// No real name is longer, and comparing takes time in proportion.
const LONGEST_NAME: usize = 200;
const LEAST_LIKENESS: f64 = 0.5;

/// The candidates most like `typed`, best first. One marked `true` is usable now, and wins a close call.
pub(super) fn closest(typed: &str, candidates: impl Iterator<Item = (String, bool)>) -> Vec<String> {
    if typed.is_empty() || typed.len() > LONGEST_NAME {
        return Vec::new();
    }
    let typed = typed.to_lowercase();
    let score = |(name, usable): (String, bool)| {
        let likeness = likeness(&typed, &name.to_lowercase());
        (likeness >= LEAST_LIKENESS).then_some((likeness + if usable { 0.1 } else { 0.0 }, name))
    };
    let mut scored: Vec<_> = candidates.filter_map(score).collect();
    scored.sort_by(|left, right| right.0.total_cmp(&left.0));
    scored.into_iter().take(MOST_SUGGESTIONS).map(|(_, name)| name).collect()
}

/// From 0 to 1. The provider may be left out, and a part of a name, however punctuated, is a fair match.
fn likeness(typed: &str, name: &str) -> f64 {
    let id = name.split_once('/').map_or(name, |(_, id)| id);
    let spelling = strsim::normalized_levenshtein(typed, name).max(strsim::normalized_levenshtein(typed, id) - 0.05);
    let letters = |text: &str| text.replace(['-', '.', '_', ' '], "");
    let is_part = typed.split('/').all(|part| letters(name).contains(&letters(part)));
    if is_part { spelling.max(0.75) } else { spelling }
}
