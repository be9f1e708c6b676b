//! Skills from `SKILL.md` files. The core's prompt lists them, and the model opens one with its `read` tool.

mod command;
mod file;
mod header;
mod library;
mod scan;

use std::path::{Component, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use pier_builtin::{Builtin, Declaration, Setting, SettingKind, Setup};
use pier_core::{Host, Input, Instance, Plugin, PluginError, Problem, Prompt};
use pier_model::{CustomMessage, Message};

use library::{Library, List};
use scan::Root;

const FOLDERS: &str = "PI_SKILLS_DIRS";

static DECLARATION: Declaration = Declaration {
    name: "skills",
    title: "Skill folders",
    summary: "Lists the SKILL.md files under the workspace's skills folder, which the agent opens with the core tools.",
    tools: &[],
    settings: &[Setting {
        variable: FOLDERS,
        label: "More folders",
        help: "Separated by commas, and relative to the workspace's folder. A tenant's must lie inside it.",
        kind: SettingKind::Text,
    }],
};

pub struct Skills;

struct SkillsPlugin(Arc<Library>);

struct ThreadSkills {
    host: Arc<dyn Host>,
    library: Arc<Library>,
    /// What the thread's prompts start from.
    listed: Mutex<List>,
}

#[async_trait]
impl Builtin for Skills {
    fn declaration(&self) -> &'static Declaration {
        &DECLARATION
    }

    async fn start(&self, setup: Setup) -> Result<Arc<dyn Plugin>, PluginError> {
        let library = Arc::new(Library::new(roots(&setup)?, setup));
        library.refreshed().await;
        Ok(Arc::new(SkillsPlugin(library)))
    }
}

/// The first wins a name.
fn roots(Setup { env, paths, is_tenant, problem, .. }: &Setup) -> Result<Vec<Root>, PluginError> {
    let usual = |folder: &PathBuf| Root { folder: folder.join("skills"), must_exist: false };
    let typed = env.get(FOLDERS).unwrap_or_default().split(',').map(str::trim).filter(|typed| !typed.is_empty());
    if !is_tenant {
        let named = typed.map(|typed| Root { folder: paths.resolve(typed).components().collect(), must_exist: true });
        return Ok([usual(&paths.workdir), usual(&paths.agent)].into_iter().chain(named).collect());
    }
    // No link is followed in a tenant's paths, so the way to its folder must have none.
    let workdir = paths.workdir.canonicalize().map_err(|error| PluginError::new(format!("no folder: {error}")))?;
    let mut roots = vec![usual(&workdir)];
    for typed in typed {
        let folder: PathBuf = workdir.join(paths.expand_home(typed)).components().collect();
        if folder.starts_with(&workdir) && !folder.components().any(|step| step == Component::ParentDir) {
            roots.push(Root { folder, must_exist: true });
        } else {
            problem(format!("{FOLDERS}: {typed} is not inside the workspace's folder"));
        }
    }
    Ok(roots)
}

#[async_trait]
impl Plugin for SkillsPlugin {
    async fn attach(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError> {
        Ok(Arc::new(ThreadSkills { host, library: self.0.clone(), listed: Mutex::new(self.0.list()) }))
    }
}

#[async_trait]
impl Instance for ThreadSkills {
    fn extend_prompt(&self, prompt: &mut Prompt) {
        prompt.skills.extend_from_slice(&self.listed.lock());
    }

    async fn screen_input(&self, input: &mut Input) -> bool {
        if input.expands
            && let Err(error) = command::expand(&self.library, input).await
        {
            self.host.report(Problem { plugin: DECLARATION.name.into(), event: "skill_expansion".into(), error });
        }
        true
    }

    async fn before_run(&self, _trigger: &Message, prompt: &mut Prompt) -> Vec<CustomMessage> {
        let now = self.library.refreshed().await;
        let before = std::mem::replace(&mut *self.listed.lock(), now.clone());
        if !Arc::ptr_eq(&before, &now) {
            let start = prompt.skills.iter().position(|skill| Some(skill) == before.first()).unwrap_or(0);
            let end = if prompt.skills[start..].starts_with(&before) { start + before.len() } else { start };
            prompt.skills.splice(start..end, now.iter().cloned());
        }
        Vec::new()
    }
}
