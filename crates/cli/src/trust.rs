//! The flags that say how extensions run, for every command that runs some.

use std::path::Path;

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

    /// Grant read=PATH, write=PATH, net=HOST, env=NAME, exec, sockets or providers to confined extensions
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
