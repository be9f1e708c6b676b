use std::collections::BTreeSet;
use std::fs::{File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use bytemuck::Pod;
use memmap2::Mmap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::format::{self, CallRow, FORMAT, Facts, FileRow, Footer, NONE, Span, SymbolRow};

/// The files whose tables have been checked, by device, inode and time of change.
static CHECKED: Mutex<BTreeSet<(u64, u64, i64, i64)>> = Mutex::new(BTreeSet::new());
const MOST_CHECKED: usize = 4_096;
/// A file system's clock is coarse, so a younger file could be replaced by one with the same inode and time.
const SETTLED_SECONDS: i64 = 2;

/// A repository at one moment. It stays usable for as long as it is held, whatever happens to its index.
#[derive(Clone)]
pub struct Snapshot(Arc<(Mmap, Footer)>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub branch: String,
    pub commit: String,
    /// RFC 3339.
    pub indexed_at: String,
    pub files: u64,
    pub lines: u64,
    pub symbols: u64,
    /// The files that this build had to parse.
    pub parsed: u64,
    /// Links, and files that are binary, too large or badly named.
    pub skipped: u64,
}

impl Snapshot {
    pub fn summary(&self) -> &Summary {
        &self.footer().summary
    }

    /// `None` for one that is missing, of another format, or damaged: queries trust the tables.
    pub(crate) fn open(path: &Path) -> Option<Self> {
        let file = File::open(path).ok()?;
        #[allow(unsafe_code, reason = "mapping a file")]
        // SAFETY: a snapshot is complete before it gets its name, and is then only unlinked, never written again.
        let map = unsafe { Mmap::map(&file) }.ok()?;
        let (rest, length) = map.split_last_chunk::<4>()?;
        let start = rest.len().checked_sub(u32::from_le_bytes(*length) as usize)?;
        let footer: Footer = serde_json::from_slice(&rest[start..]).ok()?;
        let fits = footer.format == FORMAT && footer.tables.are_adjacent() && footer.tables.all().end == start;
        let snapshot = Self(Arc::new((map, footer)));
        (fits && snapshot.was_intact(&file.metadata().ok()?)).then_some(snapshot)
    }

    /// Reads a file's tables once, and not for every query.
    fn was_intact(&self, file: &Metadata) -> bool {
        let identity = (file.dev(), file.ino(), file.ctime(), file.ctime_nsec());
        if CHECKED.lock().contains(&identity) {
            return true;
        }
        let is_intact = self.is_intact();
        if is_intact && jiff::Timestamp::now().as_second() - file.ctime() > SETTLED_SECONDS {
            let mut checked = CHECKED.lock();
            if checked.len() >= MOST_CHECKED {
                checked.clear();
            }
            checked.insert(identity);
        }
        is_intact
    }

    /// Reads all the tables. A build always does, since it would carry damage forward.
    pub(crate) fn is_intact(&self) -> bool {
        self.0.0.get(self.footer().tables.all()).map(xxhash_rust::xxh3::xxh3_64) == Some(self.footer().checksum)
    }

    pub(crate) fn footer(&self) -> &Footer {
        &self.0.1
    }

    pub(crate) fn bytes(&self, span: Span) -> &[u8] {
        self.0.0.get(span.range()).unwrap_or_default()
    }

    fn table<Row: Pod>(&self, span: Span) -> &[Row] {
        bytemuck::try_cast_slice(self.bytes(span)).unwrap_or_default()
    }

    pub(crate) fn view(&self) -> View<'_> {
        let tables = &self.footer().tables;
        View {
            snapshot: self,
            files: self.table(tables.files),
            symbols: self.table(tables.symbols),
            calls: self.table(tables.calls),
            calls_by_name: self.table(tables.calls_by_name),
            keys: self.bytes(tables.keys),
            names: self.table(tables.names),
            strings: self.bytes(tables.strings),
        }
    }
}

/// A snapshot's tables.
pub struct View<'a> {
    pub snapshot: &'a Snapshot,
    pub files: &'a [FileRow],
    pub symbols: &'a [SymbolRow],
    pub calls: &'a [CallRow],
    pub calls_by_name: &'a [u32],
    pub keys: &'a [u8],
    names: &'a [Span],
    strings: &'a [u8],
}

impl<'a> View<'a> {
    pub fn name(&self, id: u32) -> &'a str {
        let bytes = self.names.get(id as usize).and_then(|span| self.strings.get(span.range()));
        str::from_utf8(bytes.unwrap_or_default()).unwrap_or_default()
    }

    pub fn path(&self, file: &FileRow) -> &'a str {
        self.name(file.path)
    }

    pub fn text(&self, file: &FileRow) -> &'a str {
        str::from_utf8(self.snapshot.bytes(file.text)).unwrap_or_default()
    }

    pub fn file(&self, path: &str) -> Option<&'a FileRow> {
        self.files.binary_search_by(|file| self.path(file).cmp(path)).ok().map(|at| &self.files[at])
    }

    /// The files at any depth of a folder; all of them for "".
    pub fn files_in(&self, folder: &str) -> &'a [FileRow] {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let rest = &self.files[self.files.partition_point(|file| self.path(file) < prefix.as_str())..];
        &rest[..rest.partition_point(|file| self.path(file).starts_with(&prefix))]
    }

    pub fn symbol(&self, id: u32) -> &'a SymbolRow {
        &self.symbols[id as usize]
    }

    pub fn file_of(&self, symbol: &SymbolRow) -> &'a FileRow {
        &self.files[symbol.file as usize]
    }

    pub fn parent(&self, symbol: &SymbolRow) -> Option<&'a SymbolRow> {
        (symbol.parent != NONE).then(|| self.symbol(self.file_of(symbol).symbols.start + symbol.parent))
    }

    /// What was read from a file, for a build that finds it unchanged.
    pub fn facts(&self, file: &FileRow) -> Facts<'a> {
        let (mut symbols, mut calls) =
            (self.symbols[file.symbols.range()].to_vec(), self.calls[file.calls.range()].to_vec());
        let mut facts = Facts::default();
        format::rename(&mut symbols, &mut calls, |id| facts.name(self.name(id)));
        Facts { symbols, calls, ..facts }
    }
}
