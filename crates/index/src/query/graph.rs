//! Callers and callees.

use std::collections::HashSet;

use crate::format::{CallRow, FileRow, NONE, SymbolRow};
use crate::snapshot::View;

/// One end of a call.
pub struct Edge<'a> {
    /// `None` for a call at the top of a file.
    pub symbol: Option<u32>,
    /// A caller's place is that of the call, and a callee's that of its definition.
    pub file: &'a FileRow,
    pub line: u32,
    /// Nothing but the name connects the two.
    pub by_name: bool,
}

impl<'a> View<'a> {
    /// Who calls any of these symbols of one name: each caller once, the certain ones first.
    pub fn callers(&self, ids: &[u32]) -> Vec<Edge<'a>> {
        let Some(symbol) = ids.first().map(|&id| self.symbol(id)) else { return Vec::new() };
        let named =
            &self.calls_by_name[self.calls_by_name.partition_point(|&id| self.calls[id as usize].name < symbol.name)..];
        let calls = named.iter().map(|&id| (id, &self.calls[id as usize])).take_while(|it| it.1.name == symbol.name);
        let may_mean = |call: &CallRow| {
            let on_something = !matches!(call.style, CallRow::BARE | CallRow::IMPORTED);
            call.link == CallRow::BY_NAME
                && on_something == symbol.is(SymbolRow::MEMBER)
                && !symbol.is(SymbolRow::LOCAL)
        };
        let callers = calls.filter(|(_, call)| ids.contains(&call.to) || may_mean(call)).map(|(id, call)| {
            let file = &self.files[self.files.partition_point(|file| file.calls.range().end <= id as usize)];
            let symbol = (call.from != NONE).then(|| file.symbols.start + call.from);
            Edge { symbol, file, line: call.line, by_name: call.link != CallRow::RESOLVED }
        });
        distinct(callers.collect())
    }

    /// What these symbols, and those inside them, call elsewhere in the repository.
    pub fn callees(&self, ids: &[u32]) -> Vec<Edge<'a>> {
        let calls = ids.iter().flat_map(|&id| {
            let (symbol, file) = (self.symbol(id), self.file_of(self.symbol(id)));
            let on_its_lines = move |call: &&CallRow| (symbol.first_line..=symbol.last_line).contains(&call.line);
            // Others may share its lines. A variable does not always enclose its value.
            let is_its_own = move |call: &&CallRow| {
                let from = (call.from != NONE).then(|| self.symbol(file.symbols.start + call.from));
                std::iter::successors(from, |inner| self.parent(inner)).any(|it| std::ptr::eq(it, symbol))
                    || (call.from == symbol.parent && !symbol.kind().runs())
            };
            self.calls[file.calls.range()].iter().filter(|call| call.to != NONE).filter(on_its_lines).filter(is_its_own)
        });
        let callees = calls.map(|call| {
            let (callee, by_name) = (self.symbol(call.to), call.link != CallRow::RESOLVED);
            Edge { symbol: Some(call.to), file: self.file_of(callee), line: callee.line, by_name }
        });
        distinct(callees.collect())
    }
}

fn distinct(mut edges: Vec<Edge>) -> Vec<Edge> {
    edges.sort_by_key(|edge| (edge.by_name, edge.file.penalty));
    let mut seen = HashSet::new();
    edges.retain(|edge| seen.insert((edge.file.path, edge.symbol)));
    edges
}
