//! Finds the symbol that each call means, from scopes, imports and names. Types are not inferred.

use std::collections::HashMap;

use crate::format::{CallRow, FileRow, Kind, NONE, SymbolRow};
use crate::path;
use crate::syntax::Family;

/// Where a call may look for a name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place<'a> {
    /// Directly inside a file's symbol, or at its top.
    Scope(u32, u32),
    /// In a type or namespace of this name.
    Container(&'a str),
    Module(&'a str),
    Folder(&'a str),
    AnyModule,
    AnyType,
}

struct Linker<'a> {
    names: &'a [&'a str],
    files: &'a [FileRow],
    symbols: &'a [SymbolRow],
    /// Each list is in the order of paths, and has declarations only if it has no definition.
    places: HashMap<(Family, u32, Place<'a>), Vec<u32>>,
    /// JavaScript's files, by their paths without extensions.
    scripts: HashMap<String, u32>,
}

/// Sets every call's `to` and `link`, and every symbol's `weight`.
pub fn link(names: &[&str], files: &[FileRow], symbols: &mut [SymbolRow], calls: &mut [CallRow]) {
    let linker = Linker::new(names, files, symbols, calls);
    let mut callers = vec![0_u32; symbols.len()];
    for (id, file) in (0..).zip(files) {
        let Some(family) = Family::of(linker.path(id)) else { continue };
        for call in &mut calls[file.calls.range()] {
            (call.to, call.link) = linker.resolve(id, family, call);
            if call.link == CallRow::RESOLVED {
                callers[call.to as usize] += 1;
            }
        }
    }
    for (symbol, callers) in symbols.iter_mut().zip(callers) {
        symbol.weight = (weight(symbol, callers) - files[symbol.file as usize].penalty).clamp(-100, 100) as i16;
    }
}

fn weight(symbol: &SymbolRow, callers: u32) -> i32 {
    let kind = match symbol.kind() {
        Kind::Class | Kind::Interface => 20,
        Kind::Function | Kind::Component | Kind::Type => 16,
        Kind::Variable if symbol.is(SymbolRow::MEMBER) => -10,
        Kind::Variable | Kind::Route => 12,
        Kind::Method => 6,
        Kind::Module => 0,
    };
    let when = |flag, points| if symbol.is(flag) { points } else { 0 };
    let used = 3 * (callers + 1).ilog2().min(8) as i32;
    kind + used + when(SymbolRow::PUBLIC, 10) - when(SymbolRow::DECLARED, 25) - when(SymbolRow::LOCAL, 25)
}

impl<'a> Linker<'a> {
    fn new(names: &'a [&'a str], files: &'a [FileRow], symbols: &'a [SymbolRow], calls: &[CallRow]) -> Self {
        let mut linker = Self { names, files, symbols, places: HashMap::new(), scripts: HashMap::new() };
        let mut called = vec![false; names.len()];
        for call in calls {
            called[call.name as usize] = true;
        }
        for (id, file) in (0..).zip(files) {
            let path = linker.path(id);
            let Some(family) = Family::of(path) else { continue };
            if family == Family::Script {
                linker.scripts.insert(without_extension(path).to_owned(), id);
            }
            for id in file.symbols.range().filter(|&id| called[symbols[id].name as usize]) {
                linker.add(id as u32, family);
            }
        }
        linker
    }

    fn path(&self, file: u32) -> &'a str {
        self.names[self.files[file as usize].path as usize]
    }

    fn within(&self, file: u32, symbol: u32) -> Option<&'a SymbolRow> {
        (symbol != NONE).then(|| &self.symbols[(self.files[file as usize].symbols.start + symbol) as usize])
    }

    fn container(&self, symbol: &SymbolRow) -> Option<&'a str> {
        let parent = || self.within(symbol.file, symbol.parent).filter(|it| !it.kind().runs()).map(|it| it.name);
        Some(symbol.owner).filter(|&owner| owner != 0).or_else(parent).map(|name| self.names[name as usize])
    }

    fn add(&mut self, id: u32, family: Family) {
        let symbols = self.symbols;
        let symbol = &symbols[id as usize];
        let (path, kind) = (self.path(symbol.file), symbol.kind());
        let (member, declared) = (symbol.is(SymbolRow::MEMBER), symbol.is(SymbolRow::DECLARED));
        let field = member && kind == Kind::Variable;
        let is_script = family == Family::Script;
        if matches!(kind, Kind::Module | Kind::Route) || (is_script && matches!(kind, Kind::Interface | Kind::Type)) {
            return;
        }
        let free = !member && !symbol.is(SymbolRow::LOCAL);
        let in_scope = (!member || (family.has_implicit_this() && !field)) && !(declared && family == Family::C);
        let places = [
            in_scope.then_some(Place::Scope(symbol.file, symbol.parent)),
            self.container(symbol).filter(|_| !field || !family.has_implicit_this()).map(Place::Container),
            free.then(|| Place::Module(path::module(path))),
            free.then(|| Place::Folder(path::folder(path))),
            free.then_some(Place::AnyModule),
            (member && !field).then_some(Place::AnyType),
        ];
        for place in places.into_iter().flatten() {
            let list = self.places.entry((family, symbol.name, place)).or_default();
            match list.first().map(|&first| symbols[first as usize].is(SymbolRow::DECLARED)) {
                Some(false) if declared => {}
                Some(true) if !declared => *list = vec![id],
                _ => list.push(id),
            }
        }
    }

    /// The symbol of `list` whose path shares the most with the file's. In sorted paths, that is a neighbour.
    fn nearest(&self, list: &[u32], file: u32) -> Option<u32> {
        let at = list.partition_point(|&id| self.symbols[id as usize].file < file);
        let shared = |id: &u32| {
            let other = self.path(self.symbols[*id as usize].file);
            other.bytes().zip(self.path(file).bytes()).take_while(|(a, b)| a == b).count()
        };
        list[at.saturating_sub(1)..list.len().min(at + 1)].iter().copied().max_by_key(shared)
    }

    /// The file that `./x.js` names in `file`.
    fn script(&self, file: u32, relative: &str) -> Option<u32> {
        let mut parts: Vec<_> = self.path(file).split('/').collect();
        parts.pop();
        for part in without_extension(relative).split('/') {
            match part {
                "" | "." => {}
                ".." => _ = parts.pop()?,
                part => parts.push(part),
            }
        }
        let exact = self.scripts.get(&parts.join("/"));
        parts.push("index");
        exact.or_else(|| self.scripts.get(&parts.join("/"))).copied()
    }

    fn resolve(&self, file: u32, family: Family, call: &CallRow) -> (u32, u16) {
        let via = self.names[call.via as usize];
        let list = |place| self.places.get(&(family, call.name, place)).map_or(&[][..], Vec::as_slice);
        let find = |place| self.nearest(list(place), file);
        let only = |place| Some(list(place)).filter(|list| list.len() == 1).map(|list| list[0]);
        let scopes = || std::iter::successors(Some(call.from), |&scope| Some(self.within(file, scope)?.parent));
        let own = || {
            let mut members = scopes().filter_map(|scope| self.within(file, scope));
            find(Place::Container(self.container(members.find(|it| it.is(SymbolRow::MEMBER))?)?))
        };
        let named = |name| find(Place::Container(name)).or_else(|| find(Place::Module(name)));
        let in_repository = via.starts_with('.') || matches!(via.split("::").next(), Some("crate" | "super" | "self"));
        let reexported = || only(Place::AnyModule).filter(|_| in_repository);

        let (resolved, otherwise) = match call.style {
            CallRow::BARE => {
                let found = scopes().find_map(|scope| find(Place::Scope(file, scope)));
                let found = found.or_else(|| match family {
                    Family::C => own().or_else(|| only(Place::AnyModule)),
                    Family::Go | Family::Java => find(Place::Folder(path::folder(self.path(file)))),
                    _ => None,
                });
                (found, Some(if family == Family::Java { Place::AnyType } else { Place::AnyModule }))
            }
            CallRow::OWN => (own(), Some(Place::AnyType)),
            CallRow::ON_VALUE => (find(Place::Container(via)), Some(Place::AnyType)),
            CallRow::QUALIFIED if matches!(family, Family::Rust | Family::C) => (named(via).or_else(reexported), None),
            CallRow::QUALIFIED => (named(via), Some(Place::AnyType)),
            _ if family == Family::Script && in_repository => {
                let found = self.script(file, via).and_then(|script| find(Place::Scope(script, NONE)));
                (found.or_else(reexported), Some(Place::AnyModule))
            }
            _ if via.starts_with("node:") || via.starts_with("std::") => (None, None),
            _ => {
                let module = via.rsplit(['/', '.', ':']).next().unwrap_or(via);
                (named(module).or_else(reexported), (family != Family::Go).then_some(Place::AnyModule))
            }
        };
        match (resolved, otherwise.filter(|&place| !list(place).is_empty())) {
            (Some(id), _) => (id, CallRow::RESOLVED),
            (None, Some(place)) => {
                let here = || find(place).filter(|&id| self.symbols[id as usize].file == file);
                (only(place).or_else(here).unwrap_or(NONE), CallRow::BY_NAME)
            }
            (None, None) => (NONE, CallRow::EXTERNAL),
        }
    }
}

fn without_extension(path: &str) -> &str {
    path.rsplit_once('.').filter(|_| Family::of(path) == Some(Family::Script)).map_or(path, |(rest, _)| rest)
}
