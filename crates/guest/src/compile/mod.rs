//! Turns a source file into a QuickJS module that exports the file as a function.

mod cache;
mod location;
mod transpile;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::PathBuf;

use rquickjs::{Ctx, Exception, Module, WriteOptions};

use cache::Cache;
use location::{Location, PositionMap};
use transpile::{Transpiled, transpile};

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
    cache: OnceCell<Cache>,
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
        self.cache.get_or_init(|| Cache::new(folder));
    }

    /// `scope` lists the names that the function takes from its argument.
    pub fn compile<'js>(&self, ctx: &Ctx<'js>, file: &str, scope: &str) -> Result<Module<'js>, CompileError> {
        let text = read_source(file)?;
        let source = Source { text: text.clone(), positions: OnceCell::new() };
        self.sources.borrow_mut().insert(file.to_owned(), source);

        let slot = self.cache.get().and_then(|cache| cache.slot(file, scope, &text));
        if let Some(module) = slot.as_ref().and_then(|slot| slot.load(ctx)) {
            return Ok(module);
        }
        let module = self.declare(ctx, file, scope, &transpile(file, &text, false)?)?;
        if let Some(slot) = slot {
            slot.store(&module.write(WriteOptions::default())?);
        }
        Ok(module)
    }

    /// The place in a file's source of a place in its module. Lines and columns count from one.
    pub fn locate(&self, file: &str, line: u32, column: u32) -> Option<Location> {
        let sources = self.sources.borrow();
        let source = sources.get(file)?;
        let positions = source.positions.get_or_init(|| transpile(file, &source.text, true).ok()?.positions);
        let (line, column) = positions.as_ref()?.find(line.checked_sub(HEADER_LINES + 1)?, column.saturating_sub(1))?;
        Some(Location { file: file.to_owned(), line: line + 1, column: column + 1 })
    }

    /// A body that compiles as a plain generator has no top-level await, so `require` can run it.
    fn declare<'js>(
        &self,
        ctx: &Ctx<'js>,
        file: &str,
        scope: &str,
        transpiled: &Transpiled,
    ) -> Result<Module<'js>, CompileError> {
        let declare = |keyword| Module::declare(ctx.clone(), file, wrap(transpiled, scope, keyword));
        let with_await = |_| {
            ctx.catch();
            declare("async function*")
        };
        declare("function*").or_else(with_await).map_err(|error| match ctx.catch().into_exception() {
            Some(exception) => self.refusal(file, &exception),
            None => error.into(),
        })
    }

    /// For what oxc accepts and QuickJS does not, such as decorators.
    fn refusal(&self, file: &str, exception: &Exception<'_>) -> CompileError {
        let locate = |stack: String| {
            let mut numbers = stack.lines().next()?.rsplit(':').map(str::parse);
            let (column, line) = (numbers.next()?.ok()?, numbers.next()?.ok()?);
            self.locate(file, line, column)
        };
        let location = exception.stack().and_then(locate).unwrap_or_else(|| Location::at(file, "", 0));
        CompileError::Syntax { location, message: exception.message().unwrap_or_default() }
    }
}

const HEADER_LINES: u32 = 1;

/// The body has a function of its own, so that it may declare the scope's names again.
fn wrap(Transpiled { code, imports, is_module, .. }: &Transpiled, scope: &str, keyword: &str) -> String {
    format!(
        "export default ({{{scope}}}) => {keyword} () {{\n{code}\n}};\n\
         export const imports = {imports:?}, isModule = {is_module};"
    )
}

pub fn read_source(file: &str) -> Result<String, CompileError> {
    let bytes = std::fs::read(file).map_err(|cause| CompileError::Read { file: file.to_owned(), cause })?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}
