//! A source file as a QuickJS module that exports the file as a function.

use rquickjs::{Ctx, Exception, Module, WriteOptions};

use super::location::Location;
use super::{CompileError, Compiler, Slot, Transpiled, transpile};

impl Compiler {
    /// `scope` lists the names that the function may take from its argument.
    pub fn compile<'js>(&self, ctx: &Ctx<'js>, file: &str, scope: &str) -> Result<Module<'js>, CompileError> {
        let text = self.read(file)?;
        let slot = self.cache.borrow().slot("bytecode", file, &[scope, &text]);
        if let Some(module) = slot.as_ref().and_then(|slot| load(ctx, slot)) {
            return Ok(module);
        }
        let declared = Module::declare(ctx.clone(), file, wrap(&transpile(file, &text, false)?, scope));
        let module = declared.map_err(|error| match ctx.catch().into_exception() {
            Some(exception) => self.refusal(file, &exception),
            None => error.into(),
        })?;
        if let Some(slot) = slot {
            slot.write(&module.write(WriteOptions::default())?);
        }
        Ok(module)
    }

    /// For what oxc accepts and QuickJS does not, such as decorators.
    fn refusal(&self, file: &str, exception: &Exception<'_>) -> CompileError {
        let locate = |stack: String| {
            let mut numbers = stack.lines().find(|line| line.starts_with("    at "))?.rsplit(':').map(str::parse);
            let (column, line) = (numbers.next()?.ok()?, numbers.next()?.ok()?);
            self.locate(file, line, column)
        };
        let location = exception.stack().and_then(locate).unwrap_or_else(|| Location::at(file, "", 0));
        CompileError::Syntax { location, message: exception.message().unwrap_or_default() }
    }
}

fn load<'js>(ctx: &Ctx<'js>, slot: &Slot) -> Option<Module<'js>> {
    let bytecode = slot.read()?;
    // SAFETY: by the slot's checksum, this executable wrote these very bytes. QuickJS copies what it keeps of them.
    #[expect(unsafe_code, reason = "QuickJS does not verify bytecode")]
    let module = unsafe { Module::load(ctx.clone(), &bytecode) };
    module.map_err(|_| ctx.catch()).ok()
}

/// The body has a function of its own, so that it may declare the scope's names again.
fn wrap(Transpiled { code, imports, is_module, awaits, .. }: &Transpiled, scope: &str) -> String {
    // The loader makes a name's value when it is taken.
    let may_use = |name: &&str| code.contains(name) || code.contains("eval");
    let scope = scope.split(',').filter(may_use).collect::<Vec<_>>().join(",");
    let keyword = if *awaits { "async function*" } else { "function*" };
    format!(
        "export default ({{{scope}}}) => {keyword} () {{\n{code}\n}};\n\
         export const imports = {imports:?}, isModule = {is_module};"
    )
}
