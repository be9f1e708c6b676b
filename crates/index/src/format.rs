//! A snapshot on disk: the files' text, then the tables, a JSON [`Footer`] and the footer's length.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::Summary;

/// Snapshots of any other format are rebuilt. Raise the number when rows, or what is read from code, change.
pub const FORMAT: &str = concat!("2/", env!("CARGO_PKG_VERSION"));
/// No symbol.
pub const NONE: u32 = u32::MAX;

#[derive(Serialize, Deserialize)]
pub struct Footer {
    pub format: String,
    pub summary: Summary,
    /// Set for a working folder: a hash of its files' names, sizes and times.
    pub fingerprint: Option<u64>,
    pub tables: Tables,
    /// Of all the tables' bytes.
    pub checksum: u64,
}

/// Where each table lies in the file.
#[derive(Serialize, Deserialize)]
pub struct Tables {
    /// [`FileRow`]s, by path.
    pub files: Span,
    /// [`SymbolRow`]s, by file.
    pub symbols: Span,
    /// [`CallRow`]s, by file.
    pub calls: Span,
    /// The calls' ids, ordered by the name that they call.
    pub calls_by_name: Span,
    /// For each name's id, its [`Span`] of `strings`. Name 0 is empty.
    pub names: Span,
    pub strings: Span,
    /// Each symbol's [`crate::words::key`], in the symbols' order.
    pub keys: Span,
}

impl Tables {
    /// The checksum does not cover where one ends and the next begins.
    pub fn are_adjacent(&self) -> bool {
        let tables = [self.files, self.symbols, self.calls, self.calls_by_name, self.names, self.strings, self.keys];
        tables.windows(2).all(|pair| pair[0].range().end == pair[1].range().start)
    }

    pub fn all(&self) -> Range<usize> {
        self.files.range().start..self.keys.range().end
    }
}

#[derive(Clone, Copy, Default, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct Span {
    pub start: u32,
    pub length: u32,
}

impl Span {
    /// The limits on a build keep every offset below 4 GiB.
    pub fn new(start: usize, length: usize) -> Self {
        Self { start: start as u32, length: length as u32 }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.length as usize
    }
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct FileRow {
    /// A name's id.
    pub path: u32,
    pub penalty: i32,
    pub text: Span,
    pub trigrams: Span,
    pub symbols: Span,
    pub calls: Span,
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct SymbolRow {
    pub file: u32,
    pub name: u32,
    /// The name of the type that it belongs to without lying inside it, as a Go method does. A route's verb.
    pub owner: u32,
    /// The enclosing symbol, counted from the file's first.
    pub parent: u32,
    /// Where its key starts.
    pub key: u32,
    /// The bytes of the file that introduce it.
    pub signature: Span,
    pub first_line: u32,
    /// The line of its name.
    pub line: u32,
    pub last_line: u32,
    /// Orders equally good matches. It lies between -100 and 100.
    pub weight: i16,
    pub kind: u8,
    pub flags: u8,
}

impl SymbolRow {
    pub const PUBLIC: u8 = 1;
    /// A prototype, an overload's signature or an abstract method.
    pub const DECLARED: u8 = 2;
    /// Of a type or an object.
    pub const MEMBER: u8 = 4;
    /// Inside a function.
    pub const LOCAL: u8 = 8;

    pub fn is(&self, flags: u8) -> bool {
        self.flags & flags != 0
    }

    pub fn kind(&self) -> Kind {
        Kind::ALL.get(usize::from(self.kind)).copied().unwrap_or(Kind::Variable)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Function,
    Method,
    Class,
    Interface,
    Type,
    Variable,
    Route,
    Component,
    Module,
}

impl Kind {
    const ALL: [Self; 9] = {
        use Kind::*;
        [Function, Method, Class, Interface, Type, Variable, Route, Component, Module]
    };

    pub fn runs(self) -> bool {
        matches!(self, Self::Function | Self::Method | Self::Route | Self::Component)
    }
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct CallRow {
    /// The calling symbol, counted from the file's first.
    pub from: u32,
    pub name: u32,
    /// The name of what stands before it, which `style` explains.
    pub via: u32,
    pub line: u32,
    /// The symbol called.
    pub to: u32,
    pub style: u16,
    pub link: u16,
}

impl CallRow {
    /// `f()`
    pub const BARE: u16 = 0;
    /// `self.f()`
    pub const OWN: u16 = 1;
    /// `value.f()`
    pub const ON_VALUE: u16 = 2;
    /// `Type::f()`, or `name.f()` where the name was imported.
    pub const QUALIFIED: u16 = 3;
    /// From the module that `via` names.
    pub const IMPORTED: u16 = 4;

    /// Nothing in the repository fits.
    pub const EXTERNAL: u16 = 0;
    /// Only the name fits. `to` is set if one symbol is the likeliest.
    pub const BY_NAME: u16 = 1;
    /// Scopes, imports or a qualifier lead to `to`.
    pub const RESOLVED: u16 = 2;
}

/// What one file's code says. Its rows' names index `names`.
#[derive(Default)]
pub struct Facts<'a> {
    pub names: Vec<&'a str>,
    pub symbols: Vec<SymbolRow>,
    pub calls: Vec<CallRow>,
}

impl<'a> Facts<'a> {
    pub fn name(&mut self, name: &'a str) -> u32 {
        self.names.push(name);
        self.names.len() as u32 - 1
    }
}

/// Moves rows from one table of names to another.
pub fn rename(symbols: &mut [SymbolRow], calls: &mut [CallRow], mut to: impl FnMut(u32) -> u32) {
    for symbol in symbols {
        (symbol.name, symbol.owner) = (to(symbol.name), to(symbol.owner));
    }
    for call in calls {
        (call.name, call.via) = (to(call.name), to(call.via));
    }
}
