//! Finds the code that a question in prose is about.

use std::collections::HashMap;

use super::text::Line;
use crate::format::Kind;
use crate::snapshot::View;
use crate::words;

const MAX_TERMS: usize = 16;
/// How many of the best matches by name are weighed again, by their surroundings.
const SHORTLIST: usize = 300;
const STOP_WORDS: &str = "about all and any are but can code could does each explain for from function get gets happen happens has \
    have how implemented into its not our repository should show that the their them then there these they this used \
    uses using was were what when where which who why will with work works would you";

#[derive(Default)]
pub struct Findings<'a> {
    /// Best first.
    pub symbols: Vec<u32>,
    /// Where the question's quotations occur, and its words that no name has.
    pub lines: Vec<Line<'a>>,
}

/// Enough of a word for `parsing`, `parsed` and `parser` to find one another.
fn stem(word: &str) -> &str {
    let stems = ["ations", "ation", "ions", "ing", "ion", "ies", "ied", "ers", "ed", "er", "es", "s", "e", "y"];
    let stem = stems.iter().filter_map(|ending| word.strip_suffix(ending)).find(|stem| stem.len() >= 4);
    match stem.map(str::as_bytes) {
        Some([start @ .., a, b]) if a == b && a.is_ascii() => &word[..=start.len()],
        _ => stem.unwrap_or(word),
    }
}

/// Whether a word of the question is written as only code is.
fn is_identifier(word: &str) -> bool {
    word.contains(['_', '.', ':']) || word.chars().skip(1).any(char::is_uppercase)
}

impl<'a> View<'a> {
    pub fn about(&self, question: &str, limit: usize) -> Findings<'a> {
        let mut terms: Vec<String> = Vec::new();
        for word in words::split(question) {
            let is_new = !terms.iter().any(|term| term == stem(&word));
            if word.len() > 2 && is_new && terms.len() < MAX_TERMS && !STOP_WORDS.split(' ').any(|stop| stop == word) {
                terms.push(stem(&word).to_owned());
            }
        }

        // For each symbol: its score, the terms that it has, and how many words its name has.
        let mut scores = HashMap::<u32, (f32, u32, usize)>::new();
        let (mut findings, mut rarities) = (Findings::default(), Vec::new());
        for (bit, term) in terms.iter().enumerate() {
            let hits: Vec<_> = self.scan(&format!(" {term}")).collect();
            let rarity = (1.0 + self.symbols.len() as f32 / (1 + hits.len()) as f32).ln();
            rarities.push(rarity);
            if hits.is_empty() && findings.lines.len() < 4 {
                findings.lines.extend(self.lines_with(term, 2));
            }
            for (id, key) in hits {
                let entry = scores.entry(id).or_insert_with(|| (0.0, 0, key.bytes().filter(|&it| it == b' ').count()));
                (entry.0, entry.1) = (entry.0 + rarity, entry.1 | (1 << bit));
            }
        }
        let weigh = |(id, (score, had, words)): (u32, (f32, u32, usize))| {
            let coverage = (had.count_ones() as f32 / words as f32).min(1.0);
            (id, score * (0.5 + coverage / 2.0) + f32::from(self.symbol(id).weight) / 15.0, had)
        };
        let mut ranked: Vec<_> = scores.into_iter().map(weigh).collect();
        ranked.retain(|it| self.symbol(it.0).kind() != Kind::Module);
        let order = |a: &(u32, f32, u32), b: &(u32, f32, u32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        ranked.sort_unstable_by(order);
        ranked.truncate(SHORTLIST);
        for (id, score, had) in &mut ranked {
            let around = (0..terms.len()).filter(|&bit| *had & (1 << bit) == 0);
            let around = around.filter(|&bit| self.is_around(self.symbol(*id), &terms[bit]));
            *score += around.map(|bit| 0.6 * rarities[bit]).sum::<f32>();
        }
        ranked.sort_unstable_by(order);

        let quoted: Vec<_> = question.split(['"', '`']).skip(1).step_by(2).take(4).collect();
        let tokens = question.split(|c: char| !c.is_alphanumeric() && !"_.:$".contains(c));
        let identifiers = tokens.map(|token| token.trim_matches(['.', ':'])).filter(|token| is_identifier(token));
        for name in quoted.iter().copied().chain(identifiers.take(8)) {
            let named: Vec<_> = self.search(name, 2, |_| true).into_iter().filter(|hit| hit.is_named()).collect();
            if named.is_empty() {
                findings.lines.splice(..0, self.lines_with(name, 2));
            }
            // `mod oauth;` says nothing about OAuth.
            findings
                .symbols
                .extend(named.iter().map(|hit| hit.id).filter(|&id| self.symbol(id).kind() != Kind::Module));
        }
        let floor = ranked.first().map_or(0.0, |best| best.1.min(best.1 / 2.0));
        findings.symbols.extend(ranked.iter().filter(|it| it.1 >= floor).take(limit).map(|it| it.0));
        let mut seen = std::collections::HashSet::new();
        findings.symbols.retain(|&id| seen.insert(id));
        findings.symbols.truncate(limit);
        findings
    }
}
