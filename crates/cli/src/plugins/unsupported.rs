//! What a plugin refers to, and no engine gives it.

use pier_extensions::Registered;
use pier_guest::{Graph, Target, is_unavailable};

/// Those that fire in a run without a terminal.
const EVENTS: &str = "\
    after_provider_response agent_before_settle agent_end agent_settled agent_start before_agent_start \
    before_provider_headers before_provider_request context context_with_system input mcp_servers_change message_end \
    message_start message_update model_select provider_stream_event resources_discover session_before_compact \
    session_before_fork session_before_switch session_before_tree session_compact session_compact_failed \
    session_info_changed session_shutdown session_start session_tree thinking_level_select tool_call \
    tool_execution_end tool_execution_start tool_execution_update tool_result turn_end turn_start";
/// Accepted, as in Pi's print mode, and never drawn.
const TERMINAL_ONLY: &str = "\
    registerShortcut registerMessageRenderer registerEntryRenderer registerToolRenderer registerMarkdownTransformer \
    setEditorComponent setFooter setHeader setWidget";

pub fn find(graph: &Graph, registered: &Registered) -> Vec<String> {
    let mut found = Vec::new();
    for file in graph.files.iter().filter(|file| !file.is_dependency) {
        let path = &file.path;
        for (import, target) in file.imports() {
            if *target == Target::Missing {
                found.push(format!("{path}:{} imports {}, which is not installed", import.line, import.specifier));
            }
            let stubs = import.members.iter().filter(|used| *target == Target::Supplied && is_unavailable(&used.name));
            found.extend(stubs.map(|used| format!("{path}:{} uses {}, which Pier lacks", used.line, used.name)));
        }
        let drawn = TERMINAL_ONLY.split(' ').filter(|name| file.facts.properties.contains(*name));
        found.extend(drawn.map(|name| format!("{path} calls {name}, which has no effect without a terminal")));
    }
    let is_for_sections = |hook: &str| registered.is_service_plugin && hook.ends_with("_sections");
    let silent = registered.hooks.iter().filter(|hook| !is_event(hook) && !is_for_sections(hook));
    found.extend(silent.map(|hook| format!("the event {hook} never fires")));
    found
}

pub fn is_event(name: &str) -> bool {
    EVENTS.split(' ').any(|event| event == name)
}
