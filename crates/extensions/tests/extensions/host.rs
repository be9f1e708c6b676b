use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use pier_core::{ContextUsage, Control, Entry, EntryDraft, Host, Mode, Problem, SourcedMessage, ThreadInfo, ToolSpec};
use pier_model::{Message, Model, ThinkingLevel, Tool};
use serde_json::{from_value, json};

/// A thread with one message, one built-in tool and a run under way.
pub struct TestHost {
    info: ThreadInfo,
    pub problems: Mutex<Vec<Problem>>,
    pub aborted: AtomicBool,
}

impl TestHost {
    pub fn new(cwd: &Path) -> Self {
        let info = ThreadInfo {
            workspace: "default".into(),
            name: "test".into(),
            cwd: cwd.into(),
            mode: Mode::Print,
            flags: Default::default(),
        };
        Self { info, problems: Mutex::default(), aborted: false.into() }
    }
}

pub fn model() -> Model {
    let model = json!({
        "id": "small", "name": "Small", "api": "own", "provider": "test", "baseUrl": "test:", "reasoning": false,
        "input": ["text"], "cost": { "input": 1e6 }, "contextWindow": 1000, "maxTokens": 100,
    });
    from_value(model).unwrap()
}

pub fn read_tool() -> Arc<Tool> {
    Arc::new(Tool { name: "read".into(), description: "Reads".into(), parameters: json!({ "type": "object" }) })
}

pub fn user(text: impl ToString) -> Arc<Message> {
    from_value(json!({ "role": "user", "content": text.to_string(), "timestamp": 1 })).unwrap()
}

impl Host for TestHost {
    fn thread(&self) -> &ThreadInfo {
        &self.info
    }

    fn model(&self) -> Option<Arc<Model>> {
        Some(model().into())
    }

    fn thinking_level(&self) -> ThinkingLevel {
        ThinkingLevel::Low
    }

    fn system_prompt(&self) -> String {
        "Be brief.".into()
    }

    fn tools(&self) -> Vec<Arc<ToolSpec>> {
        vec![ToolSpec::new(Tool::clone(&read_tool())).into()]
    }

    fn control(&self) -> Option<Control> {
        None
    }

    fn context(&self, drafts: &[EntryDraft]) -> Result<Vec<SourcedMessage>, String> {
        let entry =
            json!({ "type": "message", "id": "e1", "timestamp": "2027-01-01T00:00:00Z", "message": user("hi") });
        let entry: Arc<Entry> = from_value(entry).unwrap();
        let mut context = vec![(entry.clone(), user("hi"))];
        for draft in drafts {
            match draft {
                EntryDraft::CustomMessage(message) => {
                    context.push((entry.clone(), Message::Custom(message.clone()).into()))
                }
                EntryDraft::ContextEdit { target_id, .. } => return Err(format!("no entry {target_id}")),
                _ => {}
            }
        }
        Ok(context)
    }

    fn context_usage(&self) -> Option<ContextUsage> {
        Some(ContextUsage { tokens: 400, gauge: Some(250), context_window: 1000 })
    }

    fn is_idle(&self) -> bool {
        false
    }

    fn pending_input(&self) -> Vec<Arc<Message>> {
        Vec::new()
    }

    fn abort(&self) {
        self.aborted.store(true, Ordering::Relaxed);
    }

    fn report(&self, problem: Problem) {
        self.problems.lock().push(problem);
    }
}
