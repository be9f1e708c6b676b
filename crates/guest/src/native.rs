//! The functions behind `pier:native`. Their contracts are in `js/guest/src/embedded/native.d.ts`.

use std::cell::RefCell;
use std::fmt::Display;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use rquickjs::function::{Func, Opt};
use rquickjs::{CString, Ctx, Exception, Function, Object, Result, TypedArray, Value};

use crate::compile::{self, CompileError, Compiler};
use crate::engine;
use crate::pipe::Pipe;
use crate::resolve::Resolver;

/// Node's name for the operating system.
const PLATFORM: &str = if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS };

pub fn module<'js>(ctx: &Ctx<'js>, pipe: Rc<RefCell<Pipe>>) -> Result<Object<'js>> {
    let module = Object::new(ctx.clone())?;
    module.set("platform", PLATFORM)?;
    module.set("runJobs", Func::from(run_jobs))?;
    module.set("trackRejections", Func::from(track_rejections))?;
    module.set("loadChunk", Func::from(engine::load_chunk))?;
    module.set("encodeUtf8", Func::from(encode_utf8))?;
    module.set("decodeUtf8", Func::from(decode_utf8))?;
    add_pipe(&module, pipe)?;
    add_files(&module)?;
    Ok(module)
}

fn add_pipe<'js>(module: &Object<'js>, pipe: Rc<RefCell<Pipe>>) -> Result<()> {
    let sender = pipe.clone();
    module.set("send", Func::from(move |frame: CString<'js>| sender.borrow_mut().send(frame.as_bytes())))?;
    let receive = move |milliseconds: Opt<Option<f64>>| -> Result<Option<String>> {
        let timeout = milliseconds.0.flatten().and_then(|time| Duration::try_from_secs_f64(time / 1000.0).ok());
        Ok(pipe.borrow_mut().receive(timeout)?)
    };
    module.set("receive", Func::from(receive))
}

fn add_files<'js>(module: &Object<'js>) -> Result<()> {
    let resolver = Resolver::new();
    let resolve = move |ctx: Ctx<'js>, folder: String, specifier: String, common_js: bool| {
        let file = resolver.resolve(Path::new(&folder), &specifier, common_js).map_err(|error| throw(&ctx, error))?;
        Result::Ok(file.display().to_string())
    };
    module.set("resolve", Func::from(resolve))?;
    let read_text = |ctx: Ctx<'js>, file: String| compile::read_source(&file).map_err(|error| throw(&ctx, error));
    module.set("readText", Func::from(read_text))?;

    let compiler = Rc::new(Compiler::default());
    let (cached, locator) = (compiler.clone(), compiler.clone());
    module.set("useCache", Func::from(move |folder: String| cached.use_cache(folder.into())))?;
    let locate = move |file: String, line: u32, column: u32| {
        locator.locate(&file, line, column).map(|location| location.to_string())
    };
    module.set("sourceLocation", Func::from(locate))?;
    let compile = move |ctx: Ctx<'js>, file: String, scope: String| match compiler.compile(&ctx, &file, &scope) {
        Ok(compiled) => engine::exports(compiled),
        Err(CompileError::Engine(error)) => Err(error),
        Err(CompileError::Syntax { location, message }) => {
            Exception::throw_syntax(&ctx, "");
            let error: Object = ctx.catch().get()?;
            error.set("message", message)?;
            error.set("location", location.to_string())?;
            Err(ctx.throw(error.into_value()))
        }
        Err(error) => Err(throw(&ctx, error)),
    };
    module.set("compile", Func::from(compile))
}

fn throw(ctx: &Ctx<'_>, error: impl Display) -> rquickjs::Error {
    Exception::throw_message(ctx, &error.to_string())
}

fn run_jobs(ctx: Ctx<'_>) -> Result<()> {
    ctx.drain_jobs().or_else(|error| Err(ctx.throw(error.into_value(&ctx)?)))
}

fn track_rejections<'js>(ctx: Ctx<'js>, tracker: Function<'js>) -> Result<()> {
    ctx.store_userdata(tracker).map(drop).map_err(|error| throw(&ctx, error))
}

pub fn track_rejection<'js>(ctx: Ctx<'js>, promise: Value<'js>, reason: Value<'js>, handled: bool) {
    let Some(tracker) = ctx.userdata::<Function>().map(|tracker| tracker.clone()) else { return };
    // It fails only when the stack or the memory has run out, and QuickJS takes no error from here.
    if tracker.call::<_, ()>((promise, reason, handled)).is_err() {
        ctx.catch();
    }
}

fn encode_utf8<'js>(ctx: Ctx<'js>, text: CString<'js>) -> Result<TypedArray<'js, u8>> {
    TypedArray::new_copy(ctx, text.as_bytes())
}

fn decode_utf8(bytes: TypedArray<'_, u8>, fatal: bool) -> Option<String> {
    // SAFETY: no JavaScript runs while the bytes are borrowed, so their buffer cannot change.
    #[expect(unsafe_code, reason = "rquickjs has no safe view of a typed array")]
    let bytes = unsafe { bytes.as_bytes() }.unwrap_or_default();
    if fatal { str::from_utf8(bytes).ok().map(str::to_owned) } else { Some(String::from_utf8_lossy(bytes).into()) }
}
