//! What a plugin may read and change about its thread's models.

use std::sync::Arc;

use pier_model::{Model, Registry, ThinkingLevel};

use super::compose;
use crate::run::Run;
use crate::{Control, EntryBody, Event, Notice};

impl Control {
    /// With the plugins' providers, once they have all attached.
    pub fn registry(&self) -> Registry {
        self.state.models.registry().unwrap_or_else(|| self.state.engine.models.clone())
    }

    /// Changes whenever [`Self::registry`] does.
    pub fn registry_revision(&self) -> u64 {
        self.state.models.current.lock().revision
    }

    /// Reads the plugins' providers and virtual models again. After an error the registry is as it was.
    pub fn update_providers(&self) -> Result<(), String> {
        let state = &self.state;
        if state.models.registry().is_some() {
            let registry = compose(&state.engine.models, &state.instances()).map_err(|error| error.to_string())?;
            state.models.replace_registry(registry);
        }
        Ok(())
    }

    /// Takes effect at the next request. False if the model's provider has no key.
    pub async fn set_model(&self, model: Model) -> Result<bool, String> {
        let run = self.run()?;
        if !self.registry().status(&model.provider).is_some_and(|status| status.configured) {
            return Ok(false);
        }
        let (models, model) = (&self.state.models, Arc::new(model));
        let previous_level = models.thinking();
        let previous_model = {
            let mut current = models.current.lock();
            current.thinking = self.configured_thinking(&model).unwrap_or(previous_level);
            current.routed_window = None;
            current.model.replace(model.clone())
        };
        let is_other = previous_model.as_ref().is_none_or(|previous| previous.full_name() != model.full_name());
        // As in Pi, the thread records a choice that changes nothing too.
        if !is_other {
            run.journal.append(EntryBody::ModelChange { provider: model.provider.clone(), model_id: model.id.clone() });
        }
        run.announce_selection(previous_level);
        if is_other {
            run.notify(Notice::ModelSelect { model, previous_model, source: "set" }).await;
        }
        Ok(true)
    }

    /// Gives the current model other limits or abilities, with no entry and no event. Any other model is ignored.
    pub fn edit_model(&self, model: Model) {
        let current = &mut self.state.models.current.lock().model;
        if current.as_ref().is_some_and(|current| current.full_name() == model.full_name()) {
            *current = Some(Arc::new(model));
        }
    }

    /// Becomes the nearest level that the model has.
    pub fn set_thinking_level(&self, level: ThinkingLevel) -> Result<(), String> {
        let (run, models) = (self.run()?, &self.state.models);
        let previous_level = models.thinking();
        models.current.lock().thinking = level;
        run.announce_selection(previous_level);
        Ok(())
    }

    /// The level that Pi's settings have a switch to this model start from.
    fn configured_thinking(&self, model: &Model) -> Option<ThinkingLevel> {
        let settings = self.settings();
        let of_model = settings.get("modelThinkingLevels").and_then(|levels| levels.get(model.full_name()));
        of_model.or_else(|| settings.get("defaultThinkingLevel"))?.as_str()?.parse().ok()
    }
}

impl Run {
    fn announce_selection(&self, previous_level: ThinkingLevel) {
        self.record_selection();
        let level = self.state.models.thinking();
        if level != previous_level {
            self.tell(&Event::ThinkingLevelChanged { level });
            self.inbox.post(Notice::ThinkingLevelSelect { level, previous_level });
        }
    }
}
