//! What a guest is given: its code, its folder, its variables and its secrets.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pier_config::{Env, Secrets};
use pier_core::{FaultCode, PluginError};
use pier_extensions::{ExtensionOptions, Extensions};
use pier_sandbox::{Execution, Grants, JsEngine, Trust};

use super::terms::{Lodger, Terms};
use super::{CORE_TOOLS_ID, Lodgers};
use crate::plugins::code::{CodeError, CodeFolder, Sources};
use crate::plugins::registry::Pinned;
use crate::plugins::status::Loads;
use crate::{OwnerSetup, Workspace};

const CORE_TOOLS: &str = include_str!("core-tools.js");

/// What guests need of their workspace.
pub struct Site {
    owner: OwnerSetup,
    is_tenant: bool,
    folder: PathBuf,
    secrets: Secrets,
    pub(in crate::plugins) loads: Arc<Loads>,
}

impl Site {
    pub(in crate::plugins) fn new(owner: &OwnerSetup, workspace: &Workspace, loads: Loads) -> Self {
        Self {
            owner: owner.clone(),
            is_tenant: !workspace.is_default(),
            folder: workspace.folder.clone(),
            secrets: workspace.engine.secrets.clone(),
            loads: Arc::new(loads),
        }
    }

    /// This blocks.
    pub(super) fn launch(&self, lodgers: Lodgers) -> Result<Extensions, PluginError> {
        if self.is_tenant {
            std::fs::create_dir_all(&self.folder).map_err(unprepared)?;
        }
        let code = CodeFolder::new(&self.owner.env).map_err(unprepared)?;
        let (options, lodgers) = match lodgers {
            Lodgers::CoreTools => self.core_tools(&code)?,
            Lodgers::Registered { trust, engine, plugins } => {
                let lodgers =
                    plugins.into_iter().map(|plugin| self.copy(&code, plugin)).collect::<Result<Vec<_>, _>>()?;
                (self.options(&code, &lodgers, trust, engine)?, lodgers)
            }
        };
        Ok(Extensions::supervised(options, Arc::new(Terms { lodgers, loads: self.loads.clone(), code })))
    }

    fn copy(&self, code: &CodeFolder, Pinned { entry, digest, .. }: Pinned) -> Result<Lodger, PluginError> {
        let fail = |code, detail: &dyn Display| self.loads.fail(&entry.id, code, detail.to_string());
        let pin =
            digest.ok_or_else(|| fail(FaultCode::ExtensionConfigurationInvalid, &"its code could not be pinned"))?;
        let sources =
            Sources::find(&self.owner, &entry.path).map_err(|error| fail(FaultCode::ExtensionChanged, &error))?;
        let copied = code.add(&sources, &pin).map_err(|error| match error {
            CodeError::Changed => fail(FaultCode::ExtensionChanged, &error),
            _ => fail(FaultCode::ExtensionLoadFailed, &error),
        })?;
        Ok(Lodger { file: copied.entry.clone(), copied: Some(copied), id: entry.id, tools: entry.tools })
    }

    fn core_tools(&self, code: &CodeFolder) -> Result<(ExtensionOptions, Vec<Lodger>), PluginError> {
        let file = code.write(Path::new("core-tools.js"), CORE_TOOLS.as_bytes(), false).map_err(unprepared)?;
        let tools = ["read", "write", "edit", "bash"].map(String::from).into();
        let lodgers = vec![Lodger { id: CORE_TOOLS_ID.into(), file, tools, copied: None }];
        let grants = Grants { write: vec![self.folder.clone()], exec: true, ..Grants::default() };
        let mut options =
            self.options(code, &lodgers, Trust { execution: Execution::Sandboxed, grants }, JsEngine::Embedded)?;
        let data = &self.owner.paths.data;
        options.private.retain(|path| path != data);
        options.private.extend(all_but(data, &self.folder).map_err(unprepared)?);
        Ok((options, lodgers))
    }

    fn options(
        &self,
        code: &CodeFolder,
        lodgers: &[Lodger],
        trust: Trust,
        engine: JsEngine,
    ) -> Result<ExtensionOptions, PluginError> {
        let files = lodgers.iter().map(|lodger| lodger.file.clone()).collect();
        let env = if self.is_tenant { Arc::new(self.tenant_env(&trust)) } else { self.owner.env.clone() };
        let options = self.owner.extension_options(files, &self.folder, trust, engine).map_err(unprepared)?;
        // The rules for what a confined plugin owns then apply to the copy as they would to the original.
        let home = code.place_of(&options.home.canonicalize().unwrap_or_else(|_| options.home.clone()));
        Ok(ExtensionOptions { env, home, cache_dir: code.cache(), secrets: self.secrets.clone(), ..options })
    }

    /// The host's variables, without the secrets that are not granted by name.
    fn tenant_env(&self, trust: &Trust) -> Env {
        self.owner.secrets.scrub(&self.owner.env).chain(granted_secrets(&self.owner, trust)).collect()
    }
}

/// The host's variables that hold secrets and that `trust` grants.
pub fn granted_secrets<'a>(owner: &'a OwnerSetup, trust: &'a Trust) -> impl Iterator<Item = (&'a str, &'a str)> {
    let OwnerSetup { env, secrets, .. } = owner;
    let granted = env.iter().filter(|(name, _)| trust.grants.env.iter().any(|granted| granted == name));
    granted.filter(|variable| !secrets.scrub(env).any(|harmless| harmless == *variable))
}

/// Everything in `folder` that is not on the way to `kept`.
fn all_but(folder: &Path, kept: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut others = Vec::new();
    for step in kept.ancestors().skip(1).take_while(|step| step.starts_with(folder)) {
        for item in step.read_dir()? {
            others.extend(Some(item?.path()).filter(|path| !kept.starts_with(path)));
        }
    }
    Ok(others)
}

/// The cause goes to the log, since it names the host's files.
fn unprepared(cause: impl Display) -> PluginError {
    tracing::error!(code = FaultCode::ExtensionLoadFailed.name(), %cause, "Cannot prepare a guest");
    PluginError::coded(
        FaultCode::ExtensionLoadFailed,
        "the plugins' process cannot be prepared; the service's log says why",
    )
}
