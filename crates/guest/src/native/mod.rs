//! The functions behind `pier:native`. Their contracts are in `js/guest/src/embedded/native*.d.ts`.

mod call;
mod children;
mod crypto;
mod descriptors;
mod files;
mod system;
mod text;
mod urls;

use std::cell::RefCell;
use std::fmt::Display;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use rquickjs::function::{Func, Opt};
use rquickjs::{CString, Ctx, Exception, Function, Object, Result, Value};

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
    module.set("group", Func::from(group))?;
    add_pipe(&module, pipe)?;
    add_files(&module)?;
    Ok(module)
}

/// The functions behind `pier:native/NAME`, which are made only if they are needed.
fn group(ctx: Ctx<'_>, name: String) -> Result<Object<'_>> {
    let module = Object::new(ctx.clone())?;
    match name.as_str() {
        "children" => children::add(&module),
        "crypto" => crypto::add(&module),
        "files" => files::add(&module),
        "system" => system::add(&module),
        "text" => text::add(&module),
        "urls" => urls::add(&module),
        _ => Err(throw(&ctx, format_args!("There are no natives for {name}"))),
    }?;
    Ok(module)
}

fn add_pipe<'js>(module: &Object<'js>, pipe: Rc<RefCell<Pipe>>) -> Result<()> {
    let (sender, host) = (pipe.clone(), pipe.clone());
    module.set("send", Func::from(move |frame: CString<'js>| sender.borrow_mut().send(frame.as_bytes())))?;
    let receive = move |milliseconds: Opt<Option<f64>>| -> Result<Option<String>> {
        Ok(pipe.borrow_mut().receive(duration(milliseconds.0.flatten()))?)
    };
    module.set("receive", Func::from(receive))?;
    let wait = move |readers: Vec<u32>, writers: Vec<u32>, milliseconds, or_frame: bool| -> Result<Vec<u32>> {
        Ok(descriptors::wait(&readers, &writers, or_frame.then_some(&*host.borrow()), duration(milliseconds))?)
    };
    module.set("wait", Func::from(wait))
}

fn duration(milliseconds: Option<f64>) -> Option<Duration> {
    Duration::try_from_secs_f64(milliseconds? / 1000.0).ok()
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
