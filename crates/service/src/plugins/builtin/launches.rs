//! The built-ins that run for each workspace. One starts again only when something that it was given has changed.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use pier_builtin::Setup;
use pier_config::Paths;
use pier_core::Plugin;
use pier_store::Topic;
use serde::de::IgnoredAny;

use super::{BuiltinSettings, News, launch_builtin};
use crate::builtins::WeakService;
use crate::plugins::health::Reporter;
use crate::plugins::{PluginSource, Plugins};
use crate::{ErrorKind, Service, ServiceError, Workspace};

/// By workspace, for those that have ever had a built-in on.
#[derive(Default)]
pub(in crate::plugins) struct Launches(Mutex<HashMap<String, Current>>);

struct Current {
    revision: i64,
    launches: Vec<Arc<Launch>>,
}

pub(in crate::plugins) struct Launch {
    terms: Terms,
    /// `None` if a tool's name is taken.
    pub plugin: Option<Arc<dyn Plugin>>,
    _reporter: Arc<Reporter>,
}

#[derive(PartialEq)]
struct Terms {
    name: &'static str,
    settings: BTreeMap<String, String>,
    /// Of the workspace's secrets, its model settings and its keys.
    revisions: [i64; 3],
    /// Why it cannot have one of its tools.
    collision: Option<String>,
}

impl Launches {
    pub fn forget(&self, workspace: &str) {
        self.0.lock().remove(workspace);
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}

impl Plugins {
    /// Starts those that are not running yet, and waits for none.
    pub(in crate::plugins) fn launch_builtins(
        &self,
        service: &Service,
        workspace: &Workspace,
    ) -> Result<Vec<Arc<Launch>>, ServiceError> {
        let (wanted, mut all) = (self.terms(workspace)?, self.launches.0.lock());
        let running = match all.get(&workspace.id) {
            Some(current) if current.revision >= workspace.revision => return Ok(current.launches.clone()),
            Some(current) => current.launches.as_slice(),
            None if wanted.is_empty() => return Ok(Vec::new()),
            None => {
                follow(service, workspace.id.clone());
                &[]
            }
        };
        let keep_or_launch = |terms: Terms| match running.iter().find(|launch| launch.terms == terms) {
            Some(launch) => launch.clone(),
            None => Arc::new(self.launch(workspace, terms)),
        };
        let launches: Vec<_> = wanted.into_iter().map(keep_or_launch).collect();
        all.insert(workspace.id.clone(), Current { revision: workspace.revision, launches: launches.clone() });
        Ok(launches)
    }

    fn terms(&self, workspace: &Workspace) -> Result<Vec<Terms>, ServiceError> {
        let (BuiltinSettings(mut saved), registry) = (super::saved(workspace)?.value, self.registry(workspace)?.value);
        let revision = |section| workspace.section::<IgnoredAny>(section).map(|saved| saved.revision);
        let revisions = [workspace.secrets.revision, revision("model")?, revision("keys")?];
        let declarations = self.builtins_of(workspace)?.into_iter().map(|builtin| builtin.declaration());
        let terms = declarations.map(|declared| Terms {
            name: declared.name,
            settings: saved.remove(declared.name).unwrap_or_default().settings,
            revisions,
            collision: registry
                .holder_of(declared.tools)
                .map(|(entry, tool)| format!("the tool name {tool} is taken by the plugin {}", entry.id)),
        });
        Ok(terms.collect())
    }

    fn launch(&self, workspace: &Workspace, terms: Terms) -> Launch {
        let board = self.boards.of(&workspace.id);
        let reporter = Arc::new(board.enter(terms.name, PluginSource::Builtin, &workspace.engine.secrets));
        if let Some(collision) = &terms.collision {
            reporter.tell(News::Failed(collision.clone()));
            return Launch { terms, plugin: None, _reporter: reporter };
        }
        // A thread may still hold the plugin after it has been replaced, and then nobody listens.
        let listening = Arc::downgrade(&reporter);
        let hear = move |news| {
            if let Some(reporter) = listening.upgrade() {
                reporter.tell(news);
            }
        };
        let plugin = launch_builtin(terms.name, self.setup(workspace, &terms.settings), Arc::new(hear));
        Launch { terms, plugin: Some(plugin), _reporter: reporter }
    }

    fn setup(&self, workspace: &Workspace, settings: &BTreeMap<String, String>) -> Setup {
        let owner = &self.owner;
        let setup = Setup::of_owner(owner.env.clone(), owner.paths.clone(), workspace.engine.clone());
        let own = workspace.secrets.values.iter().chain(settings).map(|(name, value)| (name.as_str(), value.as_str()));
        if workspace.is_default() {
            return Setup { env: Arc::new(owner.env.iter().chain(own).collect()), ..setup };
        }
        Setup {
            workspace: workspace.id.clone(),
            is_tenant: true,
            env: Arc::new(own.collect()),
            host_env: Arc::new(owner.secrets.scrub(&owner.env).collect()),
            paths: Paths {
                workdir: workspace.folder.clone(),
                agent: workspace.data.join("none"),
                ..owner.paths.clone()
            },
            ..setup
        }
    }
}

/// Keeps a workspace's built-ins in step with its settings, whichever process saves them, so that one that is turned
/// off stops without waiting for a run.
fn follow(service: &Service, workspace: String) {
    let mut changes = service.store.subscribe(Topic::Workspace(workspace.clone()));
    let (closed, service) = (service.closed.clone(), WeakService::of(service));
    tokio::spawn(closed.run_until_cancelled_owned(async move {
        while let Ok(service) = service.upgrade() {
            match service.workspaces.snapshot(&workspace).await {
                Ok(now) => drop(service.plugins.catalog(&service, &now).await),
                Err(error) if error.kind == ErrorKind::NotFound => return service.plugins.forget(&workspace),
                Err(_) => {}
            }
            drop(service);
            changes.changed().await;
        }
    }));
}
