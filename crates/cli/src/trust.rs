//! The flags that say how extensions run, for every command that runs some.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pier_extensions::ExtensionOptions;
use pier_sandbox::{Execution, Grant, JsEngine, Trust};

use crate::Context;
use crate::failure::Failure;

#[derive(clap::Args)]
pub struct TrustArguments {
    /// What extensions may do: read-only, sandboxed or trusted
    #[arg(long, value_name = "MODE")]
    pub execution: Option<Execution>,

    /// What runs them: auto, embedded or node
    #[arg(long, default_value_t)]
    pub engine: JsEngine,

    /// Grant read=PATH, write=PATH, net=HOST, env=NAME, exec or providers to confined extensions
    #[arg(long, value_name = "KIND=VALUE")]
    pub allow: Vec<Grant>,
}

impl TrustArguments {
    /// `default` stands for a missing `--execution`. Paths start in the current folder, as those of `-e` do.
    pub fn trust(&self, context: &Context, default: Execution) -> Result<Trust, Failure> {
        let absolute = |typed: &Path| std::path::absolute(context.paths.expand_home(&typed.to_string_lossy()));
        let grants = self.allow.iter().map(|grant| match grant {
            Grant::Read(path) => absolute(path).map(Grant::Read),
            Grant::Write(path) => absolute(path).map(Grant::Write),
            other => Ok(other.clone()),
        });
        let grants = grants.collect::<Result<Vec<_>, _>>()?;
        Trust::new(self.execution.unwrap_or(default), grants).map_err(|error| Failure::usage(error.to_string()))
    }
}

/// For extensions that must all load.
pub fn extension_options(
    Context { env, paths, secrets }: &Context,
    extensions: Vec<PathBuf>,
    cwd: &Path,
    trust: Trust,
    engine: JsEngine,
) -> Result<ExtensionOptions, Failure> {
    let tool_timeout = env.parse::<NonZeroU32>("PIER_TOOL_TIMEOUT")?.map_or(600, NonZeroU32::get);
    Ok(ExtensionOptions {
        paths: extensions,
        optional: Vec::new(),
        trust,
        engine,
        guest_command: (std::env::current_exe()?, vec![pier_guest::ARGUMENT.into()]),
        cwd: cwd.to_owned(),
        cache_dir: paths.data.join("cache"),
        home: paths.home.clone(),
        private: paths.private(),
        shell: env.parse("PIER_SHELL")?.unwrap_or_default(),
        env: env.clone(),
        secrets: secrets.clone(),
        tool_timeout: Duration::from_secs(tool_timeout.into()),
    })
}
