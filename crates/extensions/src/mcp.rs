//! The MCP servers that extensions register. The host connects them, under the extensions' own trust.

use std::sync::Arc;

use pier_core::ToolSpec;
use pier_mcp::{Origin, Pool, Registered, Registration, Site};

use crate::ExtensionOptions;
use crate::thread::{Thread, ThreadState};

pub fn pool(options: &ExtensionOptions) -> Arc<Pool> {
    Arc::new(Pool::new(Site {
        origin: Origin::Extensions { trust: options.trust.clone(), code: options.paths.clone() },
        env: options.env.clone(),
        secrets: options.secrets.clone(),
        workdir: options.cwd.clone(),
        home: options.home.clone(),
        private: options.private.clone(),
        shell: options.shell,
    }))
}

/// Replaces the thread's servers.
pub fn register(state: &ThreadState, registrations: Vec<Registration>) -> Result<(), String> {
    let before = state.registry.lock().mcp_servers.clone();
    let names = state.control()?.all_tools().into_iter().map(|spec| spec.tool.name.clone());
    let taken: Vec<_> = names.filter(|name| !before.as_ref().is_some_and(|before| before.has_tool(name))).collect();
    let registered = state.mcp_pool.register(registrations, &taken)?;
    state.registry.lock().mcp_servers = Some(Arc::new(registered));
    Ok(())
}

/// Waits for the servers that have been registered so far.
pub async fn connect(thread: &Thread) {
    if let Some(servers) = servers(thread) {
        Box::pin(servers.connect(&*thread.state().host)).await;
    }
}

/// A supervised extension must have declared them, as it must its own.
pub fn tools(thread: &Thread) -> Vec<Arc<ToolSpec>> {
    let Some(servers) = servers(thread) else { return Vec::new() };
    let supervisor = thread.state().supervisor.clone();
    servers.tools(|file, tool| supervisor.as_ref().is_none_or(|supervisor| supervisor.may_register(file, tool)))
}

/// The servers, if the tool is one of theirs.
pub fn serving(thread: &Thread, tool: &str) -> Option<Arc<Registered>> {
    servers(thread).filter(|servers| servers.has_tool(tool))
}

fn servers(thread: &Thread) -> Option<Arc<Registered>> {
    thread.registry(|registry| registry.mcp_servers.clone())
}
