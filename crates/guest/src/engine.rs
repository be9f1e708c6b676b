//! QuickJS, and the bundle that runs on it.

use std::cell::RefCell;
use std::convert::Infallible;
use std::ops::Range;
use std::rc::Rc;

use rquickjs::{CatchResultExt, CaughtError, Context, Ctx, Exception, Function, Module, Object, Runtime};
use rustix::process::{Resource, getrlimit};
use serde_json::json;

use crate::native;
use crate::pipe::Pipe;

const MEMORY_LIMIT: usize = 1 << 30;
const LARGEST_STACK: u64 = 8 << 20;
/// Collecting sooner only slows the start. QuickJS moves the threshold after each collection.
const FIRST_COLLECTION: usize = 4 << 20;

static BYTECODE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/chunks.bin"));
/// Where each chunk lies in [`BYTECODE`], sorted by name.
static CHUNKS: &[(&str, Range<usize>)] = include!(concat!(env!("OUT_DIR"), "/chunks.rs"));

/// Runs the bundle, whose event loop ends only with an error that JavaScript cannot catch, such as a lack of memory.
/// The host is told of it, and starts another guest.
pub fn run(pipe: Pipe) -> rquickjs::Result<Infallible> {
    let runtime = Runtime::new()?;
    runtime.set_memory_limit(MEMORY_LIMIT);
    runtime.set_gc_threshold(FIRST_COLLECTION);
    // The other half is for the compiler, which a deep call may still reach.
    let stack = getrlimit(Resource::Stack).current.unwrap_or(LARGEST_STACK).min(LARGEST_STACK);
    runtime.set_max_stack_size(stack as usize / 2);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(native::track_rejection)));

    let pipe = Rc::new(RefCell::new(pipe));
    Context::full(&runtime)?.with(|ctx| {
        let start = || {
            let natives = native::module(&ctx, pipe.clone())?;
            let require = Function::new(ctx.clone(), move || natives.clone())?;
            load_chunk(ctx.clone(), "main".into())?.call::<_, ()>((require,))
        };
        let cause = match start().catch(&ctx) {
            Err(CaughtError::Exception(exception)) => exception.message(),
            Err(CaughtError::Error(error)) => Some(error.to_string()),
            // With no memory left for an error, QuickJS throws null.
            Err(CaughtError::Value(_)) | Ok(()) => None,
        };
        let frame = json!({ "method": "failed", "value": cause.as_deref().unwrap_or("out of memory") });
        pipe.borrow_mut().send(frame.to_string().as_bytes());
        // Freeing a full heap would take long.
        std::process::exit(1)
    })
}

/// The function that evaluates a chunk of the bundle.
pub fn load_chunk(ctx: Ctx<'_>, name: String) -> rquickjs::Result<Function<'_>> {
    let Ok(index) = CHUNKS.binary_search_by_key(&name.as_str(), |(known, _)| known) else {
        return Err(Exception::throw_message(&ctx, &format!("The bundle has no chunk {name}")));
    };
    let bytecode = &BYTECODE[CHUNKS[index].1.clone()];
    // SAFETY: the build script wrote these bytes with the same QuickJS.
    #[expect(unsafe_code, reason = "QuickJS does not verify bytecode")]
    let module = unsafe { Module::load(ctx, bytecode) }?;
    exports(module)?.get("default")
}

/// Evaluates a module that does no more than export constants and functions.
pub fn exports(module: Module<'_>) -> rquickjs::Result<Object<'_>> {
    module.eval()?.0.namespace()
}
