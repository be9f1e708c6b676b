//! Holds a guest's plugins to their pins and their declared tools.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pier_core::{FaultCode, PluginError};
use pier_extensions::{LoadFailure, Supervisor};

use crate::plugins::code::{CodeError, CodeFolder, Copied};
use crate::plugins::status::Loads;

pub(super) struct Terms {
    pub lodgers: Vec<Lodger>,
    pub loads: Arc<Loads>,
    pub code: CodeFolder,
}

/// A plugin in a guest.
pub(super) struct Lodger {
    pub id: String,
    pub file: PathBuf,
    pub tools: Vec<String>,
    /// Pier's own code has no original.
    pub copied: Option<Copied>,
}

impl Terms {
    fn lodger(&self, file: &str) -> Result<&Lodger, PluginError> {
        let found = self.lodgers.iter().find(|lodger| lodger.file == Path::new(file));
        found.ok_or_else(|| {
            PluginError::coded(FaultCode::ExtensionLoadFailed, "the file is not that of a registered plugin")
        })
    }
}

impl Supervisor for Terms {
    fn admit(&self, file: &str) -> Result<(), PluginError> {
        let Lodger { id, copied, .. } = self.lodger(file)?;
        if copied.as_ref().is_none_or(Copied::is_current) {
            return Ok(());
        }
        Err(self.loads.fail(id, FaultCode::ExtensionChanged, CodeError::Changed.to_string()))
    }

    fn may_register(&self, file: &str, tool: &str) -> bool {
        self.lodger(file).is_ok_and(|lodger| lodger.tools.iter().any(|declared| declared == tool))
    }

    fn with_names(&self, text: &str) -> String {
        self.lodgers.iter().fold(text.to_owned(), |text, it| text.replace(&*it.file.to_string_lossy(), &it.id))
    }

    fn conclude(&self, file: &str, outcome: Result<(), LoadFailure>) -> Result<(), PluginError> {
        let id = &self.lodger(file)?.id;
        let (code, detail) = match outcome {
            Ok(()) => {
                self.loads.succeed(id);
                return Ok(());
            }
            Err(LoadFailure::RefusedTool(tool)) => {
                (FaultCode::ExtensionToolNotGranted, format!("it registers the undeclared tool {tool:.128}"))
            }
            Err(LoadFailure::Error(message)) => {
                let refusals = [FaultCode::ExtensionApiUnsupported, FaultCode::ExtensionEventUnsupported];
                let code = refusals.into_iter().find(|code| message.contains(code.name()));
                (
                    code.unwrap_or(FaultCode::ExtensionLoadFailed),
                    message.replace(&*self.code.root().to_string_lossy(), ""),
                )
            }
        };
        Err(self.loads.fail(id, code, detail))
    }
}
