//! The `pier` command.

mod backup;
mod channels;
mod code_truth;
mod completions;
mod doctor;
mod failure;
mod login;
mod plugins;
mod run;
mod serve;
mod trust;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{CommandFactory, Parser, Subcommand};
use pier_config::{Env, Paths, Secrets};

use failure::Failure;

/// Runs AI agents with unchanged Pi extensions, and survives crashes.
#[derive(Parser)]
#[command(name = "pier", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Read variables from this file; the environment's own win
    #[arg(long, global = true, value_name = "PATH")]
    env_file: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Give the agent a prompt and print its answer
    Run(run::Arguments),
    /// Serve the HTTP API, and execute its runs
    Serve(serve::Arguments),
    /// Serve an index of repositories to an MCP client, over standard input and output
    CodeTruth(code_truth::Arguments),
    /// Sign in to a provider or store its API key, in Pi's auth.json
    Login(login::Arguments),
    /// Look into plugins
    #[command(subcommand)]
    Plugins(plugins::Command),
    /// Check the keys, confinement, Node, the database and the plugins, and say how to fix each
    Doctor,
    /// Copy all that a restore needs into a new folder, even while the service runs
    Backup(backup::Arguments),
    /// Print a shell's completion script
    Completions(completions::Arguments),
}

/// What every command starts from.
type Context = pier_service::OwnerSetup;

fn main() -> ExitCode {
    let mut words = std::env::args_os().skip(1);
    match words.next().unwrap_or_default().to_str() {
        Some(pier_guest::ARGUMENT) => pier_guest::main(),
        Some(pier_bridge::ARGUMENT) => pier_bridge::main(words)
            .map_or_else(|cause| Failure::new(cause.to_string()).report(), |()| ExitCode::SUCCESS),
        Some(pier_runner::INIT_ARGUMENT) => pier_runner::init(words),
        Some(pier_sandbox::COVER_ARGUMENT) => Failure::from(pier_sandbox::exec_covered(words)).report(),
        _ => execute(parse()).map_or_else(Failure::report, |()| ExitCode::SUCCESS),
    }
}

fn parse() -> Cli {
    let (mut words, mut grammar): (Vec<_>, _) = (std::env::args_os().collect(), Cli::command());
    grammar.build();
    // A plugin to check may be named `run`.
    let run = grammar.find_subcommand("run").filter(|_| words.get(1).is_none_or(|first| first != "plugins"));
    let flags = run.map(|run| run::take_flags(run, &mut words));
    let mut cli = Cli::parse_from(words);
    if let Command::Run(arguments) = &mut cli.command {
        arguments.flags = flags.unwrap_or_default();
    }
    cli
}

fn execute(cli: Cli) -> Result<(), Failure> {
    // Keeps the user's other processes, tools among them, out of Pier's memory and environment.
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;

    let env = Env::load(cli.env_file.as_deref())?;
    let (paths, secrets) = (Paths::from_env(&env)?, Secrets::from_env(&env));
    let guest_command = (std::env::current_exe()?, vec![pier_guest::ARGUMENT.into()]);
    let context = Context { env: Arc::new(env), paths, secrets, guest_command };
    let done = match cli.command {
        Command::Run(arguments) => run::main(&context, arguments),
        Command::Serve(arguments) => serve::main(&context, arguments),
        Command::CodeTruth(arguments) => code_truth::main(&context, &arguments),
        Command::Login(arguments) => login::main(&context, &arguments),
        Command::Plugins(command) => plugins::main(&context, command),
        Command::Doctor => doctor::main(&context),
        Command::Backup(arguments) => backup::main(&context, &arguments),
        Command::Completions(arguments) => completions::main(Cli::command(), &arguments),
    };
    done.map_err(|failure| failure.redacted(&context.secrets))
}
