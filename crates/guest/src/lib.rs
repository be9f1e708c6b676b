//! The child process that runs JavaScript plugins.
//!
//! It reads the plugins' import graph, chooses an engine, confines itself, and then runs QuickJS or becomes Node.
//! What extensions see is written in `js/guest`.

mod compile;
mod engine;
mod graph;
mod imports;
mod native;
mod node;
mod pipe;
mod resolve;
mod setup;

use std::convert::Infallible;
use std::error::Error;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::ExitCode;

pub use graph::{Facts, File, Graph, Import, Need, Target, Use, is_unavailable};
use node::Node;
pub use node::OLDEST as OLDEST_NODE;
use pier_sandbox::JsEngine;
use pipe::Pipe;
use serde_json::json;
use setup::Setup;

/// The first argument that makes the `pier` binary a guest.
pub const ARGUMENT: &str = "__guest";

/// Serves the host, whose socket is standard input, until the host goes away. Call it before any thread starts.
pub fn main() -> ExitCode {
    if let Some(entry) = imports::asked_for() {
        return imports::print(entry);
    }
    let socket = io::stdin().as_fd().try_clone_to_owned().map(UnixStream::from);
    let Ok(mut socket) = socket.and_then(|socket| socket.local_addr().map(|_| socket)) else {
        eprintln!("Only Pier itself starts {ARGUMENT}");
        return ExitCode::FAILURE;
    };
    let Err(error) = serve(&socket);
    // Exiting at once could fail the host's next write before it has read why.
    writeln!(socket, "{}", json!({ "method": "failed", "value": error.to_string() })).ok();
    io::copy(&mut socket, &mut io::sink()).ok();
    ExitCode::FAILURE
}

fn serve(socket: &UnixStream) -> Result<Infallible, Box<dyn Error>> {
    // Before the environment arrives, with its secrets.
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    let mut pipe = Pipe::from_stdin()?;
    let mut setup = Setup::read(socket)?;
    let node = choose_node(&mut setup)?;

    let own_files = setup.confinement.iter().flat_map(|_| graph::own_files(&setup.files));
    let own_files: Vec<_> = own_files.map(PathBuf::from).collect();
    let confine = |engine: Option<&_>| setup.confinement.iter().try_for_each(|it| it.apply(&own_files, engine));
    if let Some(node) = node {
        return Ok(node.run(socket, &setup, confine)?);
    }
    confine(None)?;
    pipe.exit_with_host()?;
    pipe.unread(setup.frame);
    Ok(engine::run(pipe)?)
}

/// The Node to run on, or `None` for the embedded engine.
fn choose_node(setup: &mut Setup) -> Result<Option<Node>, Box<dyn Error>> {
    let need = |files| graph::need(files, setup.trusted_cache());
    let reason = match setup.engine {
        JsEngine::Embedded => return Ok(None),
        JsEngine::Node => return Ok(Some(Node::find(setup, "the node engine was asked for")?)),
        JsEngine::Auto => need(&setup.files),
    };
    let Some(reason) = reason else { return Ok(None) };
    if let Ok(node) = Node::find(setup, reason) {
        return Ok(Some(node));
    }
    // The plugins that can do without Node still load.
    let refusal = |file: &'_ String| {
        let need = graph::need(std::slice::from_ref(file), setup.trusted_cache())?;
        Some((file.clone(), Node::find(setup, need).err()?.to_string()))
    };
    setup.refuse(&setup.files.iter().filter_map(refusal).collect())?;
    Ok(None)
}
