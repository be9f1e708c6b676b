//! Questions that a snapshot answers.

pub mod graph;
pub mod names;
pub mod question;
pub mod text;

use memchr::memmem::Finder;

use crate::format::{FileRow, Kind, SymbolRow};
use crate::snapshot::View;

impl<'a> View<'a> {
    /// The symbols whose keys hold `needle`, in order, each with its key.
    fn scan(&self, needle: &str) -> impl Iterator<Item = (u32, &'a str)> {
        let finder = Finder::new(needle).into_owned();
        let (keys, symbols) = (self.keys, self.symbols);
        let mut from = if needle.is_empty() { keys.len() } else { 0 };
        std::iter::from_fn(move || {
            let at = from + finder.find(keys.get(from..)?).filter(|_| from < keys.len())?;
            let id = symbols.partition_point(|symbol| symbol.key as usize <= at).checked_sub(1)?;
            from = symbols.get(id + 1).map_or(keys.len(), |next| next.key as usize);
            Some((id as u32, str::from_utf8(&keys[symbols[id].key as usize..from]).unwrap_or_default()))
        })
    }

    /// The names around a symbol, from the inside out.
    fn containers(&self, symbol: &'a SymbolRow) -> impl Iterator<Item = &'a str> {
        let chain = std::iter::successors(Some(symbol), |symbol| self.parent(symbol));
        chain.flat_map(|it| [it.name, it.owner]).skip(1).filter(|&name| name != 0).map(|name| self.name(name))
    }

    /// `Type.method`, in every language.
    pub fn qualified_name(&self, symbol: &'a SymbolRow) -> String {
        if symbol.kind() == Kind::Route {
            return format!("{} {}", self.name(symbol.owner), self.name(symbol.name));
        }
        let mut names: Vec<_> =
            std::iter::once(self.name(symbol.name)).chain(self.containers(symbol).take(4)).collect();
        names.reverse();
        names.join(".")
    }

    /// The innermost symbol on a line.
    pub fn symbol_at(&self, file: &FileRow, line: u32) -> Option<u32> {
        let around = |&id: &usize| (self.symbols[id].first_line..=self.symbols[id].last_line).contains(&line);
        let innermost = file.symbols.range().filter(around);
        innermost.min_by_key(|&id| self.symbols[id].last_line - self.symbols[id].first_line).map(|id| id as u32)
    }
}
