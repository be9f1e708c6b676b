//! Several servers' tools, under the names that a model sees.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::join_all;
use parking_lot::Mutex;
use pier_core::{Host, ToolInvocation, ToolOutput, ToolSpec};
use pier_model::Tool;
use rmcp::model::{CallToolRequestParams, CallToolResult, ContentBlock};
use serde_json::Value;
use tokio::task::JoinSet;

use crate::catalog::Listed;
use crate::elicitation::Caller;
use crate::names::Naming;
use crate::output;
use crate::server::Server;

pub struct Toolbox {
    pub servers: Vec<Arc<Server>>,
    naming: Naming,
    offer: Mutex<Arc<Offer>>,
    revivals: Mutex<JoinSet<()>>,
}

#[derive(Default)]
pub struct Offer {
    pub specs: Vec<Arc<ToolSpec>>,
    /// By offered name, the server and its own name for the tool.
    pub routes: HashMap<String, (Arc<Server>, String)>,
    /// The servers' lists that it was made from.
    lists: Vec<Arc<Vec<Listed>>>,
}

impl Toolbox {
    pub fn new(servers: Vec<Arc<Server>>, naming: Naming) -> Self {
        Self { servers, naming, offer: Mutex::default(), revivals: Mutex::default() }
    }

    /// Waits until each server has connected or failed once.
    pub async fn start(&self) {
        join_all(self.servers.iter().map(|server| server.start())).await;
    }

    /// Tries again for the servers that are down, and does not wait for them.
    pub fn revive(&self) {
        let mut tasks = self.revivals.lock();
        while tasks.try_join_next().is_some() {}
        self.servers.iter().for_each(|server| server.revive(&mut tasks));
    }

    pub async fn close(&self) {
        self.revivals.lock().abort_all();
        join_all(self.servers.iter().map(|server| server.close())).await;
    }

    /// The same specs until a server's list changes.
    pub fn offer(&self) -> Arc<Offer> {
        let mut offer = self.offer.lock();
        let lists: Vec<_> = self.servers.iter().map(|server| server.catalog.tools()).collect();
        if !lists.iter().map(Arc::as_ptr).eq(offer.lists.iter().map(Arc::as_ptr)) {
            *offer = Arc::new(self.make_offer(lists));
        }
        offer.clone()
    }

    fn make_offer(&self, lists: Vec<Arc<Vec<Listed>>>) -> Offer {
        let by_server = self.servers.iter().zip(&lists);
        let tools: Vec<_> = by_server.flat_map(|(server, list)| list.iter().map(move |tool| (server, tool))).collect();
        let spelled: Vec<_> = tools.iter().map(|(server, tool)| (server.name.as_str(), tool.name.as_str())).collect();
        let (mut specs, mut routes) = (Vec::new(), HashMap::new());
        for (name, (server, tool)) in self.naming.assign(&spelled).into_iter().zip(tools) {
            // A server may repeat its arguments or its variables here.
            let (secrets, mut parameters) = (&server.site.secrets, tool.schema.clone());
            secrets.redact_json(&mut parameters);
            let description = format!("[{}] {}", server.name, secrets.redact(&tool.description));
            routes.insert(name.clone(), (server.clone(), tool.name.clone()));
            specs.push(Arc::new(ToolSpec::new(Tool { name, description, parameters })));
        }
        Offer { specs, routes, lists }
    }

    pub async fn run(&self, call: ToolInvocation, host: &dyn Host) -> ToolOutput {
        let Some((server, tool)) = self.offer().routes.get(&call.name).cloned() else {
            return ToolOutput::error(format!("The MCP server no longer has the tool {}", call.name));
        };
        let arguments = if let Value::Object(arguments) = call.arguments { arguments } else { Default::default() };
        let request = CallToolRequestParams::new(tool).with_arguments(arguments);
        let person = host.control().and_then(|control| control.dialogs());
        let caller = Arc::new(Caller { thread: host.thread().name.clone(), person });
        let Some(answer) = call.cancel.run_until_cancelled(server.call(request, &caller)).await else {
            return ToolOutput::error("The MCP server was told to stop.");
        };
        let result = answer.unwrap_or_else(|error| CallToolResult::error(vec![ContentBlock::text(error)]));
        let presented = tokio::task::spawn_blocking(move || output::present(result, &server.site)).await;
        presented
            .unwrap_or_else(|error| ToolOutput::error(format!("The call was made, but its result is lost: {error}")))
    }
}
