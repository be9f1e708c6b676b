//! Turns a source file into a function that the loader in `js/guest/src/loader` can run, on either engine.

mod bytecode;
mod cache;
mod location;
mod transpile;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

pub use cache::{Cache, Slot};
use location::{Location, PositionMap};
use transpile::transpile;
pub use transpile::{Transpiled, parse};

/// How many lines either engine puts before a file's code.
const HEADER_LINES: u32 = 1;
/// In bytes.
const LARGEST_SOURCE: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    #[error("Cannot read {file}: {cause}")]
    Read { file: String, cause: std::io::Error },
    #[error("{location}: {message}")]
    Syntax { location: Location, message: String },
    #[error(transparent)]
    Engine(#[from] rquickjs::Error),
}

#[derive(Default)]
pub struct Compiler {
    cache: RefCell<Cache>,
    sources: RefCell<HashMap<String, Source>>,
}

/// A file as it was when it was compiled.
struct Source {
    text: String,
    /// Only errors need it, so it is made again for the first one and never cached.
    positions: OnceCell<Option<PositionMap>>,
}

impl Compiler {
    pub fn use_cache(&self, folder: PathBuf) {
        self.cache.replace(Cache(Some(folder)));
    }

    /// A file as JavaScript. Its slot holds a line of JSON, then the code.
    pub fn transpile(&self, file: &str) -> Result<Transpiled, CompileError> {
        let text = self.read(file)?;
        let slot = self.cache.borrow().slot("code", file, &[&text]);
        let stored = || {
            let stored = String::from_utf8(slot.as_ref()?.read()?).ok()?;
            let (description, code) = stored.split_once('\n')?;
            Some(Transpiled { code: code.to_owned(), ..serde_json::from_str(description).ok()? })
        };
        if let Some(transpiled) = stored() {
            return Ok(transpiled);
        }
        let transpiled = transpile(file, &text, false)?;
        if let Some(slot) = slot {
            slot.write(format!("{}\n{}", serde_json::json!(transpiled), transpiled.code).as_bytes());
        }
        Ok(transpiled)
    }

    /// The place in a file's source of a place in its code. Lines and columns count from one.
    pub fn locate(&self, file: &str, line: u32, column: u32) -> Option<Location> {
        let sources = self.sources.borrow();
        let source = sources.get(file)?;
        let positions = source.positions.get_or_init(|| transpile(file, &source.text, true).ok()?.positions);
        let (line, column) = positions.as_ref()?.find(line.checked_sub(HEADER_LINES + 1)?, column.saturating_sub(1))?;
        Some(Location { file: file.to_owned(), line: line + 1, column: column + 1 })
    }

    fn read(&self, file: &str) -> Result<String, CompileError> {
        let text = read_source(file)?;
        let source = Source { text: text.clone(), positions: OnceCell::new() };
        self.sources.borrow_mut().insert(file.to_owned(), source);
        Ok(text)
    }
}

pub fn read_source(file: &str) -> Result<String, CompileError> {
    let read = |opened: File| {
        let length = opened.metadata()?.len();
        if length > LARGEST_SOURCE {
            return Err(io::Error::other(format!("it is larger than {} MiB", LARGEST_SOURCE >> 20)));
        }
        let mut bytes = Vec::with_capacity(length as usize);
        opened.take(LARGEST_SOURCE).read_to_end(&mut bytes).map(|_| bytes)
    };
    let bytes = File::open(file).and_then(read).map_err(|cause| CompileError::Read { file: file.to_owned(), cause })?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}
