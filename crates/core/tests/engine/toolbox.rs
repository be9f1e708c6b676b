//! A plugin whose tools log what they do.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use pier_core::{Host, Instance, Plugin, PluginError, Replay, ToolInvocation, ToolOutput, ToolSpec};
use pier_model::{Image, Part, Tool};
use pier_testkit::until;
use serde_json::json;
use tokio::sync::Semaphore;

/// Every tool takes `name`, which it logs and returns, and waits for `release` if `hold` is set.
pub struct Toolbox {
    specs: Vec<Arc<ToolSpec>>,
    log: Mutex<Vec<String>>,
    gate: Semaphore,
}

impl Toolbox {
    pub fn new() -> Arc<Self> {
        let spec = |name: &str, sequential, replay| {
            let properties =
                json!({ "name": { "type": "string" }, "hold": { "type": "boolean" }, "size": { "type": "integer" } });
            let parameters = json!({ "type": "object", "properties": properties, "required": ["name"] });
            let tool = Tool { name: name.into(), description: "For tests".into(), parameters };
            Arc::new(ToolSpec { sequential, replay, ..ToolSpec::new(tool) })
        };
        let specs = vec![
            spec("act", false, Replay::Unsafe),
            spec("look", false, Replay::Safe),
            spec("alone", true, Replay::Unsafe),
            spec("finish", false, Replay::Unsafe),
            spec("photo", false, Replay::Unsafe),
        ];
        Arc::new(Self { specs, log: Mutex::default(), gate: Semaphore::new(0) })
    }

    pub fn log(&self) -> Vec<String> {
        self.log.lock().clone()
    }

    pub fn release(&self) {
        self.gate.close();
    }

    pub async fn until_logged(&self, line: &str) {
        until(async || self.log.lock().iter().any(|logged| logged == line)).await;
    }
}

#[async_trait]
impl Instance for Toolbox {
    fn tools(&self) -> Vec<Arc<ToolSpec>> {
        self.specs.clone()
    }

    async fn run_tool(&self, call: ToolInvocation) -> ToolOutput {
        let name = call.arguments["name"].as_str().unwrap();
        self.log.lock().push(format!("start {name}"));
        if call.arguments["hold"] == true {
            self.gate.acquire().await.unwrap_err();
        }
        self.log.lock().push(format!("end {name}"));
        let mut output =
            ToolOutput::text(format!("{name}{}", ".".repeat(call.arguments["size"].as_u64().unwrap_or(0) as usize)));
        output.terminate = call.name == "finish";
        if call.name == "photo" {
            let data =
                "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
            output.content.push(Part::Image(Image { data: data.into(), mime_type: "image/png".into() }));
        }
        output
    }
}

/// A plugin that gives every thread the same instance.
pub struct Shared(pub Arc<dyn Instance>);

#[async_trait]
impl Plugin for Shared {
    async fn attach(&self, _host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError> {
        Ok(self.0.clone())
    }
}
