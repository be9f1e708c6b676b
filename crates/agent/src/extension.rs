use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pier_core::Plugin;
use pier_extensions::{Caller, Extensions};
use pier_owner::OwnerSetup;
use pier_sandbox::{Execution, Grant, JsEngine, Trust};

use crate::Error;

/// A Pi extension: a TypeScript or JavaScript file, or a package's folder.
///
/// Its factory runs afresh for each run, in a [child process](crate::run_guest_if_asked), before the model is
/// looked up. So it may register the provider of the agent's own model. Of two extensions' tools with one name the
/// later wins. A factory that throws, or a tool with the name of one of the agent's own, fails the run with
/// [`ErrorKind::Extension`](crate::ErrorKind::Extension) before any request.
///
/// A path alone is a trusted extension, which has all of the user's access. The kernel confines any other:
///
/// ```
/// use pier_agent::{Agent, Execution, Extension};
///
/// # fn main() -> Result<(), pier_agent::Error> {
/// pier_agent::run_guest_if_asked();
/// let search = Extension::new("search.ts").execution(Execution::Sandboxed).allow("net=api.example.com");
/// let agent = Agent::builder("anthropic/claude-sonnet-4-6").extension("audit.ts").extension(search).build()?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Extension {
    path: PathBuf,
    execution: Execution,
    grants: Vec<String>,
    engine: JsEngine,
    caller: Option<Caller>,
}

impl Extension {
    /// A trusted extension. A relative path starts in the current folder.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            execution: Execution::Trusted,
            grants: Vec::new(),
            engine: JsEngine::Auto,
            caller: None,
        }
    }

    /// A factory in the program that drives this process, under the name that it has there.
    #[doc(hidden)]
    pub fn in_caller(caller: Caller, name: &str) -> Self {
        Self { caller: Some(caller), ..Self::new(name) }
    }

    /// Sets what it may do. A confined extension can open its own code and a scratch folder, and nothing else.
    #[must_use]
    pub fn execution(self, execution: Execution) -> Self {
        Self { execution, ..self }
    }

    /// Grants a confined extension `read=PATH`, `write=PATH`, `net=HOST`, `env=NAME`, `exec`, `sockets` or `providers`.
    #[must_use]
    pub fn allow(mut self, grant: impl Into<String>) -> Self {
        self.grants.push(grant.into());
        self
    }

    /// Sets what runs it. By default that is the embedded engine, unless its imports need Node.
    #[must_use]
    pub fn engine(self, engine: JsEngine) -> Self {
        Self { engine, ..self }
    }

    fn trust(&self, owner: &OwnerSetup) -> Result<Trust, pier_sandbox::TrustError> {
        let absolute = |path: PathBuf| owner.paths.resolve(&path.to_string_lossy());
        let grants = self.grants.iter().map(|grant| {
            grant.parse().map(|grant| match grant {
                Grant::Read(path) => Grant::Read(absolute(path)),
                Grant::Write(path) => Grant::Write(absolute(path)),
                other => other,
            })
        });
        Trust::new(self.execution, grants.collect::<Result<Vec<_>, _>>()?)
    }

    fn shares_guest_with(&self, other: &Self) -> bool {
        (self.execution, &self.grants, self.engine, self.caller.is_some())
            == (other.execution, &other.grants, other.engine, other.caller.is_some())
    }
}

impl<P: AsRef<Path>> From<P> for Extension {
    fn from(path: P) -> Self {
        Self::new(path.as_ref())
    }
}

impl fmt::Debug for Extension {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Extension");
        fields.field("path", &self.path).field("execution", &self.execution).finish_non_exhaustive()
    }
}

/// What an agent is extended with, in load order.
#[derive(Default)]
pub(crate) struct Additions(Vec<Addition>);

enum Addition {
    Plugin(Arc<dyn Plugin>),
    /// Neighbours that one guest can run.
    Extensions(Vec<Extension>),
}

impl Additions {
    pub fn add_plugin(&mut self, plugin: Arc<dyn Plugin>) {
        self.0.push(Addition::Plugin(plugin));
    }

    pub fn add_extension(&mut self, extension: Extension) {
        match self.0.last_mut() {
            Some(Addition::Extensions(group)) if group[0].shares_guest_with(&extension) => group.push(extension),
            _ => self.0.push(Addition::Extensions(vec![extension])),
        }
    }

    pub fn need_a_guest(&self) -> bool {
        self.0.iter().any(|addition| matches!(addition, Addition::Extensions(_)))
    }

    pub fn into_plugins(self, owner: &OwnerSetup) -> Result<Vec<Arc<dyn Plugin>>, Error> {
        let plugin = |addition| match addition {
            Addition::Plugin(plugin) => Ok(plugin),
            Addition::Extensions(group) => in_one_guest(&group, owner),
        };
        self.0.into_iter().map(plugin).collect()
    }
}

fn in_one_guest(group: &[Extension], owner: &OwnerSetup) -> Result<Arc<dyn Plugin>, Error> {
    let first = &group[0];
    let invalid = |problem: &dyn fmt::Display| Error::invalid(format!("extension {}: {problem}", first.path.display()));
    let trust = first.trust(owner).map_err(|error| invalid(&error))?;
    let path = |Extension { path, caller, .. }: &Extension| match caller {
        Some(_) => Ok(path.clone()),
        None => std::path::absolute(path).map_err(|error| invalid(&error)),
    };
    let paths = group.iter().map(path).collect::<Result<_, _>>()?;
    let options = owner.extension_options(paths, &owner.paths.workdir, trust, first.engine)?;
    Ok(Arc::new(Extensions::embedded(options, first.caller.clone())))
}
