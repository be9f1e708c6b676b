use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};

use bytemuck::cast_slice;
use xxhash_rust::xxh3::Xxh3;

use crate::format::{self, CallRow, FORMAT, Facts, FileRow, Footer, Span, SymbolRow, Tables};
use crate::limits::MAX_SYMBOLS_AND_CALLS;
use crate::{IndexError, Revision, Summary, link, path, words};

/// Writes a snapshot. Text goes to disk as it comes, in any order; only the tables are held in memory.
pub struct Writer {
    out: BufWriter<File>,
    offset: usize,
    ids: HashMap<Box<str>, u32>,
    files: Vec<(FileRow, Vec<SymbolRow>, Vec<CallRow>)>,
    rows: usize,
    pub summary: Summary,
}

impl Writer {
    pub fn new(file: File) -> Self {
        let (out, ids) = (BufWriter::with_capacity(1 << 18, file), HashMap::from([("".into(), 0)]));
        Self { out, offset: 0, ids, files: Vec::new(), rows: 0, summary: Summary::default() }
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<Span> {
        self.out.write_all(bytes)?;
        self.offset += bytes.len();
        Ok(Span::new(self.offset - bytes.len(), bytes.len()))
    }

    fn intern(&mut self, name: &str) -> u32 {
        let next = self.ids.len() as u32;
        self.ids.get(name).copied().unwrap_or_else(|| *self.ids.entry(name.into()).or_insert(next))
    }

    pub fn add(&mut self, path: &str, text: &str, trigrams: &[u8], facts: Facts) -> Result<(), IndexError> {
        let Facts { names, mut symbols, mut calls } = facts;
        self.rows += symbols.len() + calls.len();
        if self.rows > MAX_SYMBOLS_AND_CALLS {
            return Err(IndexError::TooLarge(format!("more than {MAX_SYMBOLS_AND_CALLS} symbols and calls")));
        }
        format::rename(&mut symbols, &mut calls, |id| self.intern(names[id as usize]));
        let row = FileRow {
            path: self.intern(path),
            penalty: path::penalty(path),
            text: self.write(text.as_bytes())?,
            trigrams: self.write(trigrams)?,
            ..FileRow::default()
        };
        self.files.push((row, symbols, calls));
        Ok(())
    }

    /// Links the files, writes the tables, and syncs.
    pub fn finish(mut self, revision: Revision, fingerprint: Option<u64>) -> Result<(), IndexError> {
        let ids = std::mem::take(&mut self.ids);
        let mut names = vec![""; ids.len()];
        for (name, &id) in &ids {
            names[id as usize] = name;
        }

        self.files.sort_unstable_by_key(|(file, ..)| names[file.path as usize]);
        if let Some(pair) = self.files.windows(2).find(|pair| pair[0].0.path == pair[1].0.path) {
            return Err(IndexError::InvalidArchive(format!("it holds {} twice", names[pair[0].0.path as usize])));
        }
        let (mut files, mut symbols, mut calls, mut keys) = (Vec::new(), Vec::new(), Vec::new(), String::new());
        for (mut file, own_symbols, own_calls) in self.files.drain(..) {
            file.symbols = Span::new(symbols.len(), own_symbols.len());
            file.calls = Span::new(calls.len(), own_calls.len());
            for symbol in own_symbols {
                symbols.push(SymbolRow { file: files.len() as u32, key: keys.len() as u32, ..symbol });
                keys += &words::key(names[symbol.name as usize]);
            }
            calls.extend(own_calls);
            files.push(file);
        }
        link::link(&names, &files, &mut symbols, &mut calls);
        let mut calls_by_name: Vec<u32> = (0..calls.len() as u32).collect();
        calls_by_name.sort_unstable_by_key(|&id| (calls[id as usize].name, id));
        let (mut spans, mut strings) = (Vec::new(), String::new());
        for name in names {
            spans.push(Span::new(strings.len(), name.len()));
            strings += name;
        }

        self.write(&[0; 4][..self.offset.next_multiple_of(4) - self.offset])?;
        let mut checksum = Xxh3::new();
        let mut table = |bytes: &[u8]| {
            checksum.update(bytes);
            self.write(bytes)
        };
        let tables = Tables {
            files: table(cast_slice(&files))?,
            symbols: table(cast_slice(&symbols))?,
            calls: table(cast_slice(&calls))?,
            calls_by_name: table(cast_slice(&calls_by_name))?,
            names: table(cast_slice(&spans))?,
            strings: table(strings.as_bytes())?,
            keys: table(keys.as_bytes())?,
        };
        let summary = Summary {
            branch: revision.branch,
            commit: revision.commit,
            indexed_at: format!("{:.0}", jiff::Timestamp::now()),
            files: files.len() as u64,
            symbols: symbols.len() as u64,
            ..self.summary.clone()
        };
        let footer = Footer { format: FORMAT.into(), summary, fingerprint, tables, checksum: checksum.digest() };
        let footer = self.write(&serde_json::to_vec(&footer).map_err(io::Error::from)?)?;
        self.write(&footer.length.to_le_bytes())?;
        self.out.flush()?;
        Ok(self.out.get_ref().sync_all()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_million_symbols_and_calls_are_the_most() {
        let mut writer = Writer { rows: 9_999_999, ..Writer::new(tempfile::tempfile().unwrap()) };
        let mut add_call = || {
            let facts = Facts { names: vec![""], symbols: Vec::new(), calls: vec![CallRow::default()] };
            writer.add("a.js", "a()", &[], facts).map_err(|error| error.to_string())
        };
        assert_eq!(add_call(), Ok(()));
        assert!(add_call().unwrap_err().ends_with("more than 10000000 symbols and calls"));
    }
}
