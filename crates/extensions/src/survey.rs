//! Runs factories outside any session, to see what they register.

use std::sync::Arc;

use pier_core::{Instance, Mode, NoSession, PluginError, Problem, ThreadInfo};
use serde::Serialize;

use crate::ExtensionOptions;
use crate::instance::ExtensionsInstance;
use crate::launcher::Launcher;
use crate::thread::Thread;

pub struct Survey {
    /// The real paths of the extensions.
    pub files: Vec<String>,
    /// Empty after a failure.
    pub registered: Registered,
    pub failure: Option<String>,
}

#[derive(Default, Serialize)]
pub struct Registered {
    #[serde(skip)]
    pub is_service_plugin: bool,
    pub tools: Vec<String>,
    pub hooks: Vec<String>,
    pub commands: Vec<String>,
    pub flags: Vec<String>,
    pub providers: Vec<String>,
}

/// No event fires. It is an error only if the paths name no extension.
pub async fn survey(options: ExtensionOptions) -> Result<Survey, PluginError> {
    let (workspace, name, cwd) = (String::new(), String::new(), options.cwd.clone());
    let thread = ThreadInfo { workspace, name, cwd, mode: Mode::Print, flags: Default::default() };
    let host = NoSession { thread, report: say };
    let launcher = Arc::new(Launcher::new(options));
    let files = launcher.files.iter().filter(|file| file.defect.is_none());
    let files: Vec<_> = files.map(|file| file.path.clone()).collect();
    match Thread::attach(launcher, Arc::new(host)).await {
        Ok(thread) => Ok(Survey { files, registered: registered(thread), failure: None }),
        Err(error) if files.is_empty() => Err(error),
        Err(error) => Ok(Survey { files, registered: Registered::default(), failure: Some(error.message) }),
    }
}

fn registered(thread: Thread) -> Registered {
    let mut hooks: Vec<_> = thread.registry(|registry| registry.events().map(str::to_owned).collect());
    hooks.sort();
    let is_service_plugin = thread.has_services();
    let instance = ExtensionsInstance(Arc::new(thread));
    let providers = instance.models().into_iter().flat_map(|models| models.providers());
    Registered {
        is_service_plugin,
        tools: instance.tools().iter().map(|spec| spec.tool.name.clone()).collect(),
        hooks,
        commands: instance.commands().into_iter().map(|command| command.name).collect(),
        flags: instance.flags(),
        providers: providers.map(|provider| provider.name).collect(),
    }
}

fn say(Problem { plugin, event, error }: Problem) {
    crate::guest::say(&format!("pier: {plugin} ({event}): {error}").replace(char::is_control, " "));
}
