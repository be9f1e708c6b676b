//! What a workspace gives a session: its plugins, its model and its budgets.

use std::path::Path;
use std::sync::Arc;

use pier_config::ConfigError;
use pier_core::{Engine, Fault, FaultCode, Mode, ModelChoice, Selection, SessionOptions, ThreadInfo};
use pier_model::ThinkingLevel;
use pier_store::{Budget, DueRun};
use serde::de::IgnoredAny;

use super::relay::Relay;
use crate::plugins::Catalog;
use crate::{Service, Workspace};

#[derive(Clone)]
pub(super) struct Outfit {
    pub workspace: Arc<Workspace>,
    pub catalog: Arc<Catalog>,
}

impl Outfit {
    pub async fn of(service: &Service, workspace: Arc<Workspace>) -> Result<Self, Fault> {
        Ok(Self { catalog: service.plugins.catalog(service, &workspace).await?, workspace })
    }

    pub fn engine(&self) -> &Engine {
        &self.workspace.engine
    }

    /// Whether a session that was opened with this is as good as one opened with `other`. A new member changes nothing.
    pub fn serves_for(&self, other: &Self) -> bool {
        let terms = |workspace: &Workspace| {
            let revision = |section| workspace.section::<IgnoredAny>(section).map(|saved| saved.revision).ok();
            let Budget { per_run, per_month, requests_per_run } = workspace.engine.policy.budget;
            (revision("model"), revision("keys"), workspace.logins, per_run, per_month, requests_per_run)
        };
        Arc::ptr_eq(&self.catalog, &other.catalog)
            && (Arc::ptr_eq(&self.workspace, &other.workspace) || terms(&self.workspace) == terms(&other.workspace))
    }

    pub async fn is_current(&self, service: &Service) -> bool {
        let Ok(workspace) = service.workspaces.snapshot(&self.workspace.id).await else { return false };
        Self::of(service, workspace).await.is_ok_and(|now| self.serves_for(&now))
    }

    pub fn session_options(
        &self,
        service: &Service,
        due: &DueRun,
        relay: &Arc<Relay>,
        takes_questions: bool,
    ) -> Result<SessionOptions, Fault> {
        let Workspace { id, folder, model: settings, .. } = &*self.workspace;
        // A run that resumes goes on with the model that it had got to.
        let (model, thinking) = match serde_json::from_str(&due.selection).map_err(Fault::corrupt)? {
            Selection { model: Some(model), thinking } => (Some(model), Some(thinking)),
            _ => (settings.model.clone(), settings.thinking),
        };
        let listener = relay.clone();
        let options = SessionOptions {
            plugins: [service.chats().plugins(&due.thread), self.catalog.plugins.clone()].concat(),
            model: service.choose_model(&self.workspace, model),
            listener: Arc::new(move |event| listener.hear(event)),
            dialogs: takes_questions.then(|| relay.clone() as _),
            ..blank_session(id, &due.thread, folder)
        };
        if !self.workspace.is_default() {
            return Ok(SessionOptions { thinking: thinking.unwrap_or(options.thinking), ..options });
        }

        let (owner, invalid) = (&service.owner, |error: ConfigError| Fault::new(FaultCode::InputInvalid, error));
        Ok(SessionOptions {
            thinking: owner.choose_thinking(thinking, None, &service.settings).map_err(invalid)?,
            context_files: owner.instructions(folder).map_err(invalid)?,
            ..options
        })
    }
}

/// For a session without plugins, to which nobody listens.
pub(crate) fn blank_session(workspace: &str, thread: &str, cwd: &Path) -> SessionOptions {
    let (workspace, name, cwd) = (workspace.to_owned(), thread.to_owned(), cwd.to_owned());
    SessionOptions {
        thread: ThreadInfo { workspace, name, cwd, mode: Mode::Json, flags: serde_json::Map::new() },
        plugins: Vec::new(),
        model: ModelChoice::Default { provider: None },
        thinking: ThinkingLevel::Medium,
        context_files: Vec::new(),
        listener: Arc::new(|_| {}),
        dialogs: None,
    }
}
