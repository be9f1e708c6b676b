//! Ranks symbols by how well their names match a query.

use std::cmp::Reverse;

use crate::format::{Kind, NONE, SymbolRow};
use crate::snapshot::View;
use crate::{path, words};

/// How a name matches, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// Each word is in the name, a container's name or the path.
    Scattered,
    /// Each word is in the name.
    Words,
    Inside,
    Prefix,
    /// The same but for case and separators.
    Folded,
    Exact,
}

#[derive(Clone, Copy)]
pub struct Hit {
    pub id: u32,
    pub fit: Fit,
    /// The query has no qualifier that the symbol lacks.
    pub qualifies: bool,
    score: i32,
}

impl Hit {
    /// Whether the query is this symbol's name.
    pub fn is_named(&self) -> bool {
        self.fit >= Fit::Folded && self.qualifies
    }
}

/// `a::b.name` as its qualifiers and its name. Routes and phrases have no qualifiers.
fn split_qualified(query: &str) -> (Vec<&str>, &str) {
    let query = query.trim().trim_end_matches("()");
    if query.contains([' ', '/']) {
        let route = query.split_once(' ').filter(|(_, path)| path.starts_with('/'));
        return (Vec::new(), route.map_or(query, |(_, path)| path));
    }
    let mut parts: Vec<_> = query.split(['.', ':', '#']).filter(|part| !part.is_empty()).collect();
    let name = parts.pop().unwrap_or(query);
    (parts, name)
}

impl<'a> View<'a> {
    /// The best `limit` symbols that `wanted` accepts, best first.
    pub fn search(&self, query: &str, limit: usize, wanted: impl Fn(&SymbolRow) -> bool) -> Vec<Hit> {
        let (qualifiers, name) = split_qualified(query);
        let terms = words::split(name);
        let folded = terms.concat();
        let starts: Vec<_> = terms.iter().map(|term| format!(" {term}")).collect();
        let mut hits = Vec::new();
        let mut add = |id, fit, spare: usize| {
            let symbol = self.symbol(id);
            if wanted(symbol) {
                let placed = self.placement(symbol, &qualifiers);
                let score = i32::from(symbol.weight) + placed.unwrap_or(0) - 4 * spare.min(30) as i32;
                hits.push(Hit { id, fit, qualifies: placed.is_some(), score });
            }
        };

        // A name without letters, such as the route `/`, has an empty key.
        for (id, key) in self.scan(if folded.is_empty() { " \n" } else { &folded }) {
            let whole = key.split(' ').next().unwrap_or(key);
            let fit = match whole.len() == folded.len() {
                true if self.name(self.symbol(id).name) == name => Fit::Exact,
                _ if folded.is_empty() => continue,
                true => Fit::Folded,
                false if whole.starts_with(&folded) => Fit::Prefix,
                false => Fit::Inside,
            };
            add(id, fit, whole.len().saturating_sub(folded.len()));
        }
        // Each symbol is taken at the first of the words that its name has.
        for (at, start) in starts.iter().enumerate().filter(|_| (2..=8).contains(&starts.len())) {
            for (id, key) in self.scan(start).filter(|_| start.len() > 2) {
                let has = |start: &String| key.contains(start.as_str());
                let mut missing = terms.iter().zip(&starts).filter(|(_, start)| !has(start)).map(|(term, _)| term);
                if key.contains(&folded) || starts[..at].iter().any(|start| start.len() > 2 && has(start)) {
                    continue;
                }
                if starts.iter().all(has) {
                    add(id, Fit::Words, key.len() / 2);
                } else if missing.all(|term| self.is_around(self.symbol(id), term)) {
                    add(id, Fit::Scattered, key.len() / 2);
                }
            }
        }

        // `a.b` may well be a file's name or a setting, so an unrelated `b` counts only if that is its whole name.
        hits.retain(|hit| hit.qualifies || hit.fit >= Fit::Folded);
        let order = |hit: &Hit| (Reverse((hit.is_named(), hit.qualifies, hit.fit, hit.score)), hit.id);
        if hits.len() > limit {
            hits.select_nth_unstable_by_key(limit, order);
            hits.truncate(limit);
        }
        hits.sort_unstable_by_key(order);
        hits
    }

    /// Whether a container's name or the path holds a word.
    pub(super) fn is_around(&self, symbol: &'a SymbolRow, word: &str) -> bool {
        words::holds(self.path(self.file_of(symbol)), word) || self.containers(symbol).any(|it| words::holds(it, word))
    }

    /// Points for how closely the qualifiers describe a symbol's place, or `None` if one does not.
    fn placement(&self, symbol: &'a SymbolRow, qualifiers: &[&str]) -> Option<i32> {
        let points = |qualifier: &&str| {
            let file = self.path(self.file_of(symbol));
            let containers =
                self.containers(symbol).enumerate().map(|(depth, it)| (it, if depth == 0 { 600 } else { 300 }));
            // What lies in a type belongs less to the module.
            let module = (path::module(file), if symbol.parent == NONE { 600 } else { 300 });
            let places = containers.chain([module]).chain(file.split('/').map(|folder| (folder, 150)));
            let fitting = places.filter(|(place, _)| place.eq_ignore_ascii_case(qualifier));
            fitting.map(|(place, points)| points + 140 * i32::from(place == *qualifier)).max()
        };
        qualifiers.iter().filter(|it| !matches!(**it, "crate" | "prototype" | "self" | "this")).map(points).sum()
    }
}

/// Whether a symbol is of the kind asked for. A component is a function too.
pub fn is_of(symbol: &SymbolRow, kind: Option<Kind>) -> bool {
    kind.is_none_or(|kind| symbol.kind() == kind || (kind, symbol.kind()) == (Kind::Function, Kind::Component))
}
