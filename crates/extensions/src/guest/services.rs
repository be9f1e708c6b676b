//! What the host does for a guest as a whole, whichever thread asks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pier_sandbox::{COVER_ARGUMENT, Refusal, ShellMode};
use serde::Serialize;

use super::{Request, Response};
use crate::net::Fetcher;
use crate::{ExtensionOptions, service_plugins};

pub struct Services {
    options: Arc<ExtensionOptions>,
    fetcher: Arc<Fetcher>,
}

/// Lets the tools that extensions make with Pi's `createBashTool` keep the core `bash`'s rules.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct ToolRules<'a> {
    secret_variables: Vec<&'a str>,
    /// Runs the command that follows it with the private paths covered.
    shell_prefix: Vec<&'a Path>,
}

impl Services {
    pub fn new(options: Arc<ExtensionOptions>) -> Self {
        Self { fetcher: Arc::new(Fetcher::new(options.trust.clone(), options.env.clone())), options }
    }

    /// `None` for a method that is a thread's.
    pub fn respond(&self, request: &Request) -> Result<Option<Response>, String> {
        let fetcher = self.fetcher.clone();
        let response = match request.method {
            "fetch" => {
                let fetch = request.parse()?;
                Response::later(async move { Ok(fetcher.fetch(fetch).await) })
            }
            "fetchRead" => {
                let id = request.parse()?;
                Response::later(async move { Ok(fetcher.read(id).await) })
            }
            "fetchClose" => {
                fetcher.close(request.parse()?);
                Response::now(())
            }
            "toolRules" => Response::now(self.tool_rules()),
            "admitPath" => self.admit(request.parse()?).and_then(Response::now),
            _ => return service_plugins::respond(&self.options, request),
        };
        response.map(Some)
    }

    /// A confined guest has only what it was granted, and may not learn the names of the rest.
    fn tool_rules(&self) -> ToolRules<'_> {
        let ExtensionOptions { trust, env, secrets, shell, private, guest_command: (pier, _), .. } = &*self.options;
        if trust.is_confined() {
            return ToolRules::default();
        }
        let kept: Vec<_> = secrets.scrub(env).collect();
        let secret_variables = env.iter().filter(|variable| !kept.contains(variable)).map(|(name, _)| name).collect();
        let mut shell_prefix = Vec::new();
        if *shell == ShellMode::Covered {
            shell_prefix.extend([pier, Path::new(COVER_ARGUMENT)]);
            shell_prefix.extend(private.iter().map(PathBuf::as_path).chain([Path::new("--")]));
        }
        ToolRules { secret_variables, shell_prefix }
    }

    /// A circle of links is left for the guest to meet, and to report as Node would.
    fn admit(&self, path: PathBuf) -> Result<(), String> {
        match pier_sandbox::admit(&path, &self.options.private) {
            Ok(_) | Err(Refusal::Links(_)) => Ok(()),
            Err(refusal) => Err(refusal.to_string()),
        }
    }
}
