//! `pier plugins check`

mod needs;
mod report;
mod unsupported;

use std::io::Write;
use std::path::PathBuf;

use pier_extensions::Survey;
use pier_guest::Graph;
use pier_sandbox::{Execution, JsEngine};

use crate::Context;
use crate::failure::{Failure, printable};
use crate::trust::TrustArguments;
use needs::Needs;
use report::Report;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what a plugin registers, its engine and the least trust that it seems to need. It runs confined
    Check(Arguments),
}

#[derive(clap::Args)]
pub struct Arguments {
    /// A file or a package folder
    path: PathBuf,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    trust: TrustArguments,
}

pub fn main(context: &Context, Command::Check(arguments): Command) -> Result<(), Failure> {
    // With no grants, the kernel allows this no more than `read-only`, whose API would hide commands and providers.
    let mut trust = arguments.trust.trust(context, Execution::Sandboxed)?;
    // A survey has no session, so there are no keys to see.
    trust.grants.providers |= arguments.trust.execution.is_none();
    let plugin = vec![std::path::absolute(&arguments.path)?];
    let options = context.extension_options(plugin, &context.paths.workdir, trust, arguments.trust.engine)?;

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let Survey { files, registered, failure } = runtime.block_on(pier_extensions::survey(options))?;
    let graph = Graph::scan(&files);
    let (engine, engine_reason) = match (arguments.trust.engine, graph.need()) {
        (JsEngine::Auto, None) => (JsEngine::Embedded, "it has all that the plugin uses".into()),
        (JsEngine::Auto, Some(need)) => (JsEngine::Node, need.to_string()),
        (chosen, _) => (chosen, "--engine says so".into()),
    };
    let report = Report {
        unsupported: unsupported::find(&graph, &registered),
        trust: Needs::of(&graph, &registered),
        registered,
        engine,
        engine_reason,
        error: failure,
    };

    let text = if arguments.json { serde_json::to_string_pretty(&report)? + "\n" } else { report.to_string() };
    std::io::stdout().write_all(printable(&context.secrets.redact(&text)).as_bytes())?;
    report.error.map_or(Ok(()), |error| Err(Failure::new(error)))
}
