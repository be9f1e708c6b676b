use std::sync::Arc;

use pier_model::{Message, Model, ThinkingLevel};

use super::{ContextUsage, EntryDraft, Host, SourcedMessage, ThreadInfo, ToolSpec};
use crate::{Control, Problem};

/// The host of a plugin that is attached only to see what it offers.
pub struct NoSession {
    pub thread: ThreadInfo,
    pub report: fn(Problem),
}

impl Host for NoSession {
    fn thread(&self) -> &ThreadInfo {
        &self.thread
    }

    fn control(&self) -> Option<Control> {
        None
    }

    fn model(&self) -> Option<Arc<Model>> {
        None
    }

    fn thinking_level(&self) -> ThinkingLevel {
        ThinkingLevel::Off
    }

    fn system_prompt(&self) -> String {
        String::new()
    }

    fn tools(&self) -> Vec<Arc<ToolSpec>> {
        Vec::new()
    }

    fn context(&self, _drafts: &[EntryDraft]) -> Result<Vec<SourcedMessage>, String> {
        Err("There is no session".into())
    }

    fn context_usage(&self) -> Option<ContextUsage> {
        None
    }

    fn is_idle(&self) -> bool {
        true
    }

    fn pending_input(&self) -> Vec<Arc<Message>> {
        Vec::new()
    }

    fn abort(&self) {}

    fn report(&self, problem: Problem) {
        (self.report)(problem);
    }
}
